# Generated from schemas/resources.ts by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: verticalpodautoscalers.autoscaling.k8s.io
  labels:
    app.kubernetes.io/part-of: understudy
  annotations:
    api-approved.kubernetes.io: https://github.com/kubernetes/kubernetes/pull/63797
    understudy.internal/if-absent: "true"
spec:
  group: autoscaling.k8s.io
  scope: Namespaced
  names:
    kind: VerticalPodAutoscaler
    plural: verticalpodautoscalers
    shortNames:
      - vpa
    singular: verticalpodautoscaler
    listKind: VerticalPodAutoscalerList
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Mode
          type: string
          jsonPath: .spec.updatePolicy.updateMode
        - name: CPU
          type: string
          jsonPath: .status.recommendation.containerRecommendations[0].target.cpu
        - name: Mem
          type: string
          jsonPath: .status.recommendation.containerRecommendations[0].target.memory
        - name: Provided
          type: string
          jsonPath: .status.conditions[?(@.type=="RecommendationProvided")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Sets the requests and limits of a workload's new pods from the recommendation in its status.
          properties:
            spec:
              type: object
              required:
                - targetRef
              properties:
                targetRef:
                  type: object
                  required:
                    - kind
                    - name
                  properties:
                    apiVersion:
                      type: string
                      description: The workload's API version.
                    kind:
                      type: string
                      description: The workload's kind, such as Deployment.
                    name:
                      type: string
                      description: The workload's name.
                  description: The topmost controller of the pods to size.
                  x-kubernetes-map-type: atomic
                updatePolicy:
                  type: object
                  properties:
                    updateMode:
                      type: string
                      enum:
                        - "Off"
                        - Initial
                        - Recreate
                        - InPlaceOrRecreate
                        - InPlace
                        - Auto
                      description: Every mode but Off sizes new pods. What happens to running pods is up to the updater.
                    minReplicas:
                      type: integer
                      description: For the updater. The fewest live replicas at which it evicts.
                      minimum: 1
                      maximum: 2147483647
                    evictAfterOOMSeconds:
                      type: integer
                      description: Alpha, for the updater. An OOM kill this soon after a start leads to an eviction.
                      minimum: 1
                      maximum: 2147483647
                    evictionRequirements:
                      type: array
                      items:
                        type: object
                        required:
                          - resources
                          - changeRequirement
                        properties:
                          resources:
                            type: array
                            items:
                              type: string
                            description: The resources to compare.
                          changeRequirement:
                            type: string
                            enum:
                              - TargetHigherThanRequests
                              - TargetLowerThanRequests
                            description: How the target must differ from the request.
                      description: For the updater. Tests that must all pass before it evicts.
                  description: "When recommendations are applied. Default: updateMode Recreate."
                resourcePolicy:
                  type: object
                  properties:
                    containerPolicies:
                      type: array
                      items:
                        type: object
                        properties:
                          containerName:
                            type: string
                            description: A container, or * for every container that has no policy of its own.
                          mode:
                            type: string
                            enum:
                              - Auto
                              - "Off"
                            description: "Off leaves the container alone. Default: Auto."
                          minAllowed:
                            type: object
                            additionalProperties:
                              anyOf:
                                - type: integer
                                - type: string
                              x-kubernetes-int-or-string: true
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$
                            description: The least to request.
                          maxAllowed:
                            type: object
                            additionalProperties:
                              anyOf:
                                - type: integer
                                - type: string
                              x-kubernetes-int-or-string: true
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$
                            description: The most to request.
                          controlledResources:
                            type: array
                            items:
                              type: string
                            description: "The resources to set. Default: cpu and memory."
                          controlledValues:
                            type: string
                            enum:
                              - RequestsAndLimits
                              - RequestsOnly
                            description: "Whether limits keep their proportion to requests, or stay. Default: RequestsAndLimits."
                          oomBumpUpRatio:
                            anyOf:
                              - type: integer
                              - type: string
                            x-kubernetes-int-or-string: true
                            description: Alpha, for the recommender. The factor by which memory grows after an OOM kill.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$
                          oomMinBumpUp:
                            anyOf:
                              - type: integer
                              - type: string
                            x-kubernetes-int-or-string: true
                            description: Alpha, for the recommender. The least by which memory grows after an OOM kill.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$
                          memoryAggregationIntervalSeconds:
                            type: integer
                            description: Alpha, for the recommender. The time that one memory peak covers.
                            minimum: 1
                            maximum: 2147483647
                          memoryAggregationIntervalCount:
                            type: integer
                            description: Alpha, for the recommender. How many memory peaks count.
                            minimum: 1
                          startupBoost:
                            type: object
                            properties:
                              cpu:
                                type: object
                                required:
                                  - type
                                properties:
                                  type:
                                    type: string
                                    enum:
                                      - Factor
                                      - Quantity
                                    description: Which of the two fields gives the boost.
                                  factor:
                                    type: integer
                                    description: What to multiply the request by.
                                    minimum: 1
                                    maximum: 2147483647
                                  quantity:
                                    anyOf:
                                      - type: integer
                                      - type: string
                                    x-kubernetes-int-or-string: true
                                    description: What to add to the request.
                                    pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$
                                  durationSeconds:
                                    type: integer
                                    description: How long the boost lasts once the pod is Ready.
                                    minimum: -2147483648
                                    maximum: 2147483647
                                description: The boost.
                            description: Alpha. Extra CPU while a pod starts. Understudy does not apply it.
                      description: One policy for each container.
                  description: Bounds on what is set.
                recommenders:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        description: The recommender's name.
                  description: "The one recommender that writes the status. Default: the default recommender."
                startupBoost:
                  type: object
                  properties:
                    cpu:
                      type: object
                      required:
                        - type
                      properties:
                        type:
                          type: string
                          enum:
                            - Factor
                            - Quantity
                          description: Which of the two fields gives the boost.
                        factor:
                          type: integer
                          description: What to multiply the request by.
                          minimum: 1
                          maximum: 2147483647
                        quantity:
                          anyOf:
                            - type: integer
                            - type: string
                          x-kubernetes-int-or-string: true
                          description: What to add to the request.
                          pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$
                        durationSeconds:
                          type: integer
                          description: How long the boost lasts once the pod is Ready.
                          minimum: -2147483648
                          maximum: 2147483647
                      description: The boost.
                  description: Alpha. Extra CPU while a pod starts. Understudy does not apply it.
              description: Which pods to size, and within what bounds.
            status:
              type: object
              properties:
                recommendation:
                  type: object
                  properties:
                    containerRecommendations:
                      type: array
                      items:
                        type: object
                        properties:
                          containerName:
                            type: string
                            description: The container's name.
                          target:
                            type: object
                            additionalProperties:
                              anyOf:
                                - type: integer
                                - type: string
                              x-kubernetes-int-or-string: true
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$
                            description: The requests to set.
                          lowerBound:
                            type: object
                            additionalProperties:
                              anyOf:
                                - type: integer
                                - type: string
                              x-kubernetes-int-or-string: true
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$
                            description: For the updater. Requests below this are too low.
                          upperBound:
                            type: object
                            additionalProperties:
                              anyOf:
                                - type: integer
                                - type: string
                              x-kubernetes-int-or-string: true
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$
                            description: For the updater. Requests above this are too high.
                          uncappedTarget:
                            type: object
                            additionalProperties:
                              anyOf:
                                - type: integer
                                - type: string
                              x-kubernetes-int-or-string: true
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$
                            description: The target before minAllowed and maxAllowed.
                        description: The recommendation for one container.
                        x-kubernetes-preserve-unknown-fields: true
                  description: The latest recommendation.
                  x-kubernetes-preserve-unknown-fields: true
                observedGeneration:
                  type: integer
                  description: The generation that the recommender last saw.
                  minimum: 0
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        description: Whether it holds.
                      reason:
                        type: string
                        description: The cause, as one word.
                      message:
                        type: string
                        description: The cause, for people.
                      lastTransitionTime:
                        type: string
                        description: When the status last changed.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      observedGeneration:
                        type: integer
                        description: The generation that the condition describes.
                        minimum: 0
                    description: One aspect of the state.
                    x-kubernetes-preserve-unknown-fields: true
              description: Written by a recommender. Understudy only reads it.
              x-kubernetes-preserve-unknown-fields: true
