# Generated from schemas/volumes.ts by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: poddiskinspectors.autoscaler.allthatjazzleo
  labels:
    app.kubernetes.io/part-of: understudy
spec:
  group: autoscaler.allthatjazzleo
  scope: Namespaced
  names:
    kind: PodDiskInspector
    plural: poddiskinspectors
    singular: poddiskinspector
    listKind: PodDiskInspectorList
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Growth
          type: string
          jsonPath: .status.conditions[?(@.type=="Growing")].reason
        - name: Problem
          type: string
          jsonPath: .status.conditions[?(@.type=="Degraded")].reason
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Degraded")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Grows the PersistentVolumeClaims of the pods that name it, before they fill up.
          properties:
            spec:
              type: object
              properties:
                sidecarImage:
                  type: string
                  description: "The sidecar's image: Understudy's, which is the default, or pvc-autoscaler-operator's."
                pvcScaling:
                  type: object
                  required:
                    - usedSpacePercentage
                    - increaseQuantity
                  properties:
                    usedSpacePercentage:
                      type: integer
                      description: "A claim grows once this share of its bytes or of its inodes is used: 1 to 100."
                      minimum: 1
                    increaseQuantity:
                      type: string
                      description: "What to add to the claim's capacity: a whole percentage such as 20%, or a size such as 100Gi."
                    cooldown:
                      type: string
                      description: The least time between two growths of one claim, such as 6h or 1h30m. The default is none.
                    maxSize:
                      anyOf:
                        - type: integer
                        - type: string
                      x-kubernetes-int-or-string: true
                      description: The most to request, such as 2Ti. Absent or 0 is no limit.
                  description: When and how far to grow. Annotations on a pod or a claim override it. Without it, nothing grows.
                usageSource:
                  type: string
                  enum:
                    - Sidecar
                    - Prometheus
                  description: Sidecar, the default, adds a container to each pod. Prometheus reads the kubelet's figures.
                dryRun:
                  type: boolean
                  description: If true, the Growing condition says what would grow, and no claim is written.
                podNamespaces:
                  type: array
                  items:
                    type: string
                  description: The other namespaces whose pods may use this inspector. The default is all, and [] is none.
              description: How to read usage, and how to grow claims.
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                  description: The generation that this status describes.
                  minimum: 0
                pvcScalingStatus:
                  type: object
                  additionalProperties:
                    type: object
                    required:
                      - requestedSize
                      - requestedAt
                    properties:
                      requestedSize:
                        anyOf:
                          - type: integer
                          - type: string
                        x-kubernetes-int-or-string: true
                        description: The size that was requested.
                      requestedAt:
                        type: string
                        description: When it was requested.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                  description: The last growth of each claim, by namespace/name. An entry goes when its claim does.
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether it holds.
                      reason:
                        type: string
                        description: The cause, as one word from a fixed list.
                      message:
                        type: string
                        description: The cause and the remedy, for people.
                      lastTransitionTime:
                        type: string
                        description: When the status last changed.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      observedGeneration:
                        type: integer
                        description: The generation that the condition describes.
                        minimum: 0
                  description: Ready, Degraded and Growing.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
              description: What Understudy sees and does.
