# Generated from schemas/crashloop.ts by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: crashlooppolicies.understudy.internal
  labels:
    app.kubernetes.io/part-of: understudy
spec:
  group: understudy.internal
  scope: Cluster
  names:
    kind: CrashLoopPolicy
    plural: crashlooppolicies
    singular: crashlooppolicy
    listKind: CrashLoopPolicyList
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Scope
          type: string
          jsonPath: .spec.namespace
        - name: Threshold
          type: integer
          jsonPath: .spec.failureThreshold
        - name: State
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Looping
          type: integer
          jsonPath: .status.loopingPods
        - name: Limited
          type: string
          jsonPath: .status.conditions[?(@.type=="RateLimited")].status
        - name: Last removal
          type: date
          jsonPath: .status.removals[0].time
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Evicts pods that are stuck in CrashLoopBackOff, at a limited rate, so that their owners replace them.
          properties:
            spec:
              type: object
              properties:
                failureThreshold:
                  type: integer
                  description: The restarts that one looping container must have reached.
                  minimum: 0
                  default: 5
                annotation:
                  type: string
                  description: A pod opts out by setting this annotation to "false". Empty turns opting out off.
                  maxLength: 317
                  pattern: ^(([A-Za-z0-9][-A-Za-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  default: kube-remediator/CrashLoopBackOffRemediator
                namespace:
                  type: string
                  description: Only pods in this namespace. Empty means all.
                  maxLength: 63
                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                  default: ""
                selector:
                  type: object
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      description: Labels that must have exactly these values.
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required:
                          - key
                          - operator
                        properties:
                          key:
                            type: string
                            description: The label to test.
                            maxLength: 317
                            pattern: ^([A-Za-z0-9][-A-Za-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            description: The test.
                          values:
                            type: array
                            items:
                              type: string
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            description: The values, for In and NotIn.
                        x-kubernetes-validations:
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                            message: In and NotIn need values; Exists and DoesNotExist take none
                      description: Tests that must all pass.
                      maxItems: 64
                  description: Only pods with these labels. The default is every pod.
                dryRun:
                  type: boolean
                  description: If true, pods that qualify are listed in status.skipped, and none is removed.
                includeJobs:
                  type: boolean
                  description: If true, Jobs' pods are removed too. A removal can count against the Job's backoffLimit.
                includeDaemonSets:
                  type: boolean
                  description: If true, DaemonSets' pods are removed too. They come back on the same node.
                maxRemovals:
                  type: integer
                  description: The most pods that this policy removes within windowSeconds.
                  minimum: 1
                  maximum: 100
                  default: 10
                windowSeconds:
                  type: integer
                  description: The sliding window of maxRemovals.
                  minimum: 1
                  maximum: 604800
                  default: 600
                backoffSeconds:
                  type: integer
                  description: The wait after a removal before the same owner loses another pod. It doubles with each removal.
                  minimum: 1
                  maximum: 604800
                  default: 300
                maxBackoffSeconds:
                  type: integer
                  description: Where the doubling stops. An owner that loses no pod for twice this long starts afresh.
                  minimum: 1
                  maximum: 604800
                  default: 3600
              description: Which pods to remove, and how fast.
              default: {}
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                  description: The generation that this status describes.
                  minimum: 0
                loopingPods:
                  type: integer
                  description: The looping pods within the namespace and the selector.
                  minimum: 0
                pending:
                  type: array
                  items:
                    type: object
                    required:
                      - namespace
                      - pod
                      - uid
                      - owner
                      - ownerUid
                      - container
                      - restartCount
                      - time
                      - streak
                    properties:
                      namespace:
                        type: string
                        description: The namespace of the pod.
                      pod:
                        type: string
                        description: The name of the pod.
                      uid:
                        type: string
                        description: The UID of the pod.
                      node:
                        type: string
                        description: The node that it ran on.
                      owner:
                        type: string
                        description: Its controller, as KIND/NAME.
                      ownerUid:
                        type: string
                        description: The UID of its controller.
                      container:
                        type: string
                        description: The container that looped.
                      restartCount:
                        type: integer
                        description: The restarts of that container.
                      exitReason:
                        type: string
                        description: Why that container last exited, such as Error or OOMKilled.
                      exitCode:
                        type: integer
                        description: Its last exit code.
                      time:
                        type: string
                        description: When this entry was made.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      streak:
                        type: integer
                        minimum: 1
                        description: How many such entries the owner has had in a row.
                      message:
                        type: string
                        description: Why the pod is still there, or what is unknown about its removal.
                  description: Pods about to be evicted. They already count against the limits.
                removals:
                  type: array
                  items:
                    type: object
                    required:
                      - namespace
                      - pod
                      - uid
                      - owner
                      - ownerUid
                      - container
                      - restartCount
                      - time
                      - streak
                    properties:
                      namespace:
                        type: string
                        description: The namespace of the pod.
                      pod:
                        type: string
                        description: The name of the pod.
                      uid:
                        type: string
                        description: The UID of the pod.
                      node:
                        type: string
                        description: The node that it ran on.
                      owner:
                        type: string
                        description: Its controller, as KIND/NAME.
                      ownerUid:
                        type: string
                        description: The UID of its controller.
                      container:
                        type: string
                        description: The container that looped.
                      restartCount:
                        type: integer
                        description: The restarts of that container.
                      exitReason:
                        type: string
                        description: Why that container last exited, such as Error or OOMKilled.
                      exitCode:
                        type: integer
                        description: Its last exit code.
                      time:
                        type: string
                        description: When this entry was made.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      streak:
                        type: integer
                        minimum: 1
                        description: How many such entries the owner has had in a row.
                      message:
                        type: string
                        description: Why the pod is still there, or what is unknown about its removal.
                  description: The last 20 removals and all that the limits rest on, newest first.
                refusals:
                  type: array
                  items:
                    type: object
                    required:
                      - namespace
                      - pod
                      - uid
                      - owner
                      - ownerUid
                      - container
                      - restartCount
                      - time
                      - streak
                    properties:
                      namespace:
                        type: string
                        description: The namespace of the pod.
                      pod:
                        type: string
                        description: The name of the pod.
                      uid:
                        type: string
                        description: The UID of the pod.
                      node:
                        type: string
                        description: The node that it ran on.
                      owner:
                        type: string
                        description: Its controller, as KIND/NAME.
                      ownerUid:
                        type: string
                        description: The UID of its controller.
                      container:
                        type: string
                        description: The container that looped.
                      restartCount:
                        type: integer
                        description: The restarts of that container.
                      exitReason:
                        type: string
                        description: Why that container last exited, such as Error or OOMKilled.
                      exitCode:
                        type: integer
                        description: Its last exit code.
                      time:
                        type: string
                        description: When this entry was made.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      streak:
                        type: integer
                        minimum: 1
                        description: How many such entries the owner has had in a row.
                      message:
                        type: string
                        description: Why the pod is still there, or what is unknown about its removal.
                  description: Each owner's last attempt, if it removed nothing, newest first.
                skipped:
                  type: array
                  items:
                    type: object
                    required:
                      - namespace
                      - pod
                      - reason
                      - message
                    properties:
                      namespace:
                        type: string
                        description: The namespace of the pod.
                      pod:
                        type: string
                        description: The name of the pod.
                      reason:
                        type: string
                        enum:
                          - Refused
                          - InvalidAnnotation
                          - DryRun
                          - RateLimited
                          - OwnerBackoff
                          - NoController
                          - MirrorPod
                          - StandIn
                          - JobPod
                          - DaemonSetPod
                          - OptedOut
                          - OtherPolicy
                          - BelowThreshold
                          - Running
                          - Terminating
                        description: Why it stays, as one word.
                      message:
                        type: string
                        description: The cause and the remedy, for people.
                  description: Up to 100 looping pods that stay, and why.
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
                  description: Ready and RateLimited.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
              description: What Understudy sees and does. The limits are counted from it.
