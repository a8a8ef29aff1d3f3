# Generated from schemas/eviction.ts by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: evictionautoscalers.eviction-autoscaler.azure.com
  labels:
    app.kubernetes.io/part-of: understudy
spec:
  group: eviction-autoscaler.azure.com
  scope: Namespaced
  names:
    kind: EvictionAutoScaler
    plural: evictionautoscalers
    shortNames:
      - eas
    singular: evictionautoscaler
    listKind: EvictionAutoScalerList
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
      additionalPrinterColumns:
        - name: Target
          type: string
          jsonPath: .spec.targetName
        - name: Mode
          type: string
          jsonPath: .status.mode
        - name: Baseline
          type: integer
          jsonPath: .status.minReplicas
        - name: Desired
          type: integer
          jsonPath: .status.desiredReplicas
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Last eviction
          type: date
          jsonPath: .spec.lastEviction.evictionTime
        - name: Floor
          type: string
          jsonPath: .status.minAvailable
        - name: Serves
          type: string
          jsonPath: .status.serves
        - name: Protection
          type: string
          jsonPath: .status.protection
        - name: Mode reason
          type: string
          jsonPath: .status.modeReason
          priority: 1
        - name: Displaced
          type: string
          jsonPath: .status.displacedPods
          priority: 1
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Adds a pod before an eviction that its PodDisruptionBudget or its floor would not allow. It serves the
            budget or the workload of the same name.
          properties:
            spec:
              type: object
              properties:
                targetKind:
                  type: string
                  description: "The kind of the workload to scale: deployment or statefulset, in any letter case."
                targetName:
                  type: string
                  description: The name of the workload to scale. With no target, stand-ins serve any pods that ReplicaSets own.
                surgeMode:
                  type: string
                  enum:
                    - Auto
                    - Replicas
                    - StandIn
                  description: Replicas raises the target's replicas. StandIn runs copies of the displaced pods, and writes nothing to the
                    workload. Auto, the default, scales the target where that works, and otherwise uses stand-ins.
                maxSurge:
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  description: "The most extra pods for one workload: a number, or a percentage of its replicas, rounded up. The default
                    is a Deployment's own maxSurge, 10% for a StatefulSet, and 25% for any other ReplicaSet. Setting it
                    also allows a second pod in spite of a Recreate strategy or a ReadWriteOnce claim."
                  minimum: 0
                  maximum: 10000
                  pattern: ^[0-9]{1,4}%?$
                minAvailable:
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  description: "The floor: how many pods of each workload must stay available through an eviction, with or without a
                    budget. auto keeps what its rollout keeps. Or give a number, or a percentage of its replicas,
                    rounded up. 0 means none. The default comes from the annotation understudy.internal/min-available."
                  minimum: 0
                  maximum: 999999999
                  pattern: ^auto$|^([0-9]{1,9}|[0-9]{1,2}%|100%)$
                maxHoldSeconds:
                  type: integer
                  description: How long a hold waits while no pod comes. The default is 300.
                  minimum: 0
                  maximum: 86400
                observeOnly:
                  type: boolean
                  description: If true, the status and Events say what would be done. No pod is added and no eviction is held.
                cooldownSeconds:
                  type: integer
                  description: How long an eviction attempt keeps its pod displaced. The default is 60.
                  minimum: 1
                  maximum: 86400
                suspend:
                  type: boolean
                  description: If true, no attempt is recorded and no pod is added. A running surge ends as usual.
                lastEviction:
                  type: object
                  properties:
                    podName:
                      type: string
                      description: The pod that someone tried to evict.
                    evictionTime:
                      type: string
                      description: When they tried.
                      format: date-time
                      pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                  description: The latest eviction attempt. Understudy writes it. Patching it by hand asks for a surge.
                evictions:
                  type: object
                  additionalProperties:
                    type: object
                    required:
                      - podName
                      - evictionTime
                    properties:
                      podName:
                        type: string
                        description: The pod that someone tried to evict.
                      evictionTime:
                        type: string
                        description: The latest attempt. A retry that is refused refreshes it at most every 15 seconds.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      firstEvictionTime:
                        type: string
                        description: The first attempt of this run of retries.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      isAhead:
                        type: boolean
                        description: The record is for a cordon or a drainer's taint on the pod's node, and not for an eviction.
                      requestedBy:
                        type: string
                        description: The user who tried to evict the pod.
                      keepSeconds:
                        type: integer
                        description: How long this record keeps its pod displaced, if that differs from the cooldown.
                        minimum: 0
                      heldTime:
                        type: string
                        description: The time from which the hold's limit counts.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      stoppedTime:
                        type: string
                        description: When a sibling that was stopping has stopped, or must have. The limit counts from then.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      leaveByTime:
                        type: string
                        description: The known end of the pod's node, less the pod's grace period.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      deadline:
                        type: string
                        description: When the hold ends if no pod comes. It is never later than leaveByTime.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      keptTime:
                        type: string
                        description: When Understudy last let the eviction through, and something else kept the pod.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      admittedTime:
                        type: string
                        description: Since when Understudy lets the eviction through. The pod counts as gone for 30 seconds after each attempt.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      budget:
                        type: string
                        description: The PodDisruptionBudget that selects the pod, if its name is not this object's.
                      selector:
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
                              description: The values, for In and NotIn.
                        description: The budget's selector at the time. With no budget, the workload's.
                      workloadSelector:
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
                              description: The values, for In and NotIn.
                        description: The workload's selector, if the pod has a floor and a budget.
                      workload:
                        type: string
                        description: The kind and name of the workload whose replicas count the pod.
                      replicaSet:
                        type: string
                        description: The ReplicaSet that the pod works for.
                      deployment:
                        type: string
                        description: The Deployment of that ReplicaSet.
                      claims:
                        type: array
                        items:
                          type: string
                        description: The PersistentVolumeClaims that the pod mounts.
                      autoscaler:
                        type: string
                        description: The HorizontalPodAutoscaler that drives the target.
                      otherBudgets:
                        type: array
                        items:
                          type: string
                        description: Other PodDisruptionBudgets that select the pod.
                      node:
                        type: string
                        description: The pod's node.
                      avoidNodes:
                        type: array
                        items:
                          type: string
                        description: Draining nodes whose taints the pod tolerates.
                      lostNodes:
                        type: array
                        items:
                          type: string
                        description: Nodes of the workload's pods that are not Ready, or have gone.
                      ownerForbids:
                        type: string
                        description: Why the ReplicaSet's owner forbids a second pod.
                      extraPodSeenTime:
                        type: string
                        description: Not used. It is here so that the objects of an earlier release load whole.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      isKarpenterNode:
                        type: boolean
                        description: Not used. It is here so that the objects of an earlier release load whole.
                      topology:
                        type: object
                        additionalProperties:
                          type: string
                        description: Not used. It is here so that the objects of an earlier release load whole.
                  description: Recent eviction attempts, by pod UID, and pods on draining nodes, by cordon-UID. Understudy writes and
                    prunes them.
                removal:
                  type: object
                  required:
                    - time
                  properties:
                    time:
                      type: string
                      description: When it began.
                      format: date-time
                      pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                    standIns:
                      type: array
                      items:
                        type: string
                      description: The UIDs of the stand-ins that are being given back.
                    replicas:
                      type: integer
                      description: The replicas that the target is being lowered to.
                      minimum: 0
                  description: The latest removal of extra pods. Understudy writes it, so that no eviction relies on them.
                replicas:
                  type: integer
                  description: Always 0. The scale subresource reports it, so that a budget counts a stand-in as healthy but not as
                    expected.
                  minimum: 0
                  enum:
                    - 0
                  default: 0
              description: How to add pods.
              default: {}
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                  description: The generation that this status describes.
                  minimum: 0
                serves:
                  type: string
                  description: The budget or the workload whose pods this object serves.
                selector:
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
                        description: The values, for In and NotIn.
                  description: The budget's selector. The eviction webhook finds this object by it.
                minAvailable:
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  description: The floor that applies, from the spec, an annotation or a setting.
                protection:
                  type: string
                  enum:
                    - ExtraPod
                    - InTurn
                    - None
                  description: "What an eviction can wait for: an extra pod, the sibling that left before it, or nothing. Absent until the
                    workload is known."
                cooldownSeconds:
                  type: integer
                  description: The cooldown that applies, if it comes from an annotation or a setting.
                  minimum: 0
                minReplicas:
                  type: integer
                  description: "The baseline: the target's replicas without our surge. With no target, the workloads' replicas."
                  minimum: 0
                desiredReplicas:
                  type: integer
                  description: The baseline plus the extra pods.
                  minimum: 0
                deploymentGeneration:
                  type: integer
                  description: The generation of the target, as last seen.
                  minimum: 0
                lastEviction:
                  type: object
                  properties:
                    podName:
                      type: string
                      description: The pod that someone tried to evict.
                    evictionTime:
                      type: string
                      description: When they tried.
                      format: date-time
                      pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                  description: The last eviction that was handled.
                mode:
                  type: string
                  enum:
                    - Replicas
                    - StandIn
                  description: How pods are added.
                modeReason:
                  type: string
                  description: Why that mode is in use.
                displacedPods:
                  type: array
                  items:
                    type: string
                  description: Live pods with an eviction attempt inside the cooldown.
                waiting:
                  type: array
                  items:
                    type: object
                    required:
                      - pods
                      - waitsFor
                    properties:
                      pods:
                        type: array
                        items:
                          type: string
                        description: The pods whose evictions wait.
                      budget:
                        type: string
                        description: The budget that refuses them. Absent if Understudy holds them for a floor.
                      shortfall:
                        type: string
                        description: How many pods are asked for, and how many one eviction would leave.
                      waitsFor:
                        type: string
                        description: The pod that they wait for.
                      dueTime:
                        type: string
                        description: When that pod should be available. Absent if it has no room.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                  description: The evictions that would still be refused, by workload.
                standIns:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - replicaSet
                      - phase
                      - since
                    properties:
                      name:
                        type: string
                        description: The name of the pod.
                      uid:
                        type: string
                        description: The UID of the pod, once it exists.
                      replicaSet:
                        type: string
                        description: The ReplicaSet that it stands in for.
                      phase:
                        type: string
                        enum:
                          - Creating
                          - Starting
                          - Ready
                          - Releasing
                          - HandingOver
                        description: A Releasing pod is being evicted. A HandingOver pod is being given to its ReplicaSet.
                      since:
                        type: string
                        description: When it entered this phase.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      replaces:
                        type: string
                        description: The pod that the ReplicaSet will drop in its favour.
                      keptFor:
                        type: string
                        description: The replacement that stays, because this pod cannot be adopted in its place.
                      whyNotAdopted:
                        type: string
                        description: Why its ReplicaSet does not adopt it, such as the field in which it differs.
                      isSurplus:
                        type: boolean
                        description: It is handed over because nothing needs it and it cannot be evicted.
                  description: The stand-in pods.
                standInSerial:
                  type: integer
                  description: Counts up, so that the name of a stand-in is not used again.
                  minimum: 0
                recentSurges:
                  type: array
                  items:
                    type: object
                    required:
                      - mode
                      - extraPods
                      - startTime
                    properties:
                      mode:
                        type: string
                        enum:
                          - Replicas
                          - StandIn
                        description: How the pods were added.
                      extraPods:
                        type: integer
                        description: The most extra pods at one time.
                      startTime:
                        type: string
                        description: When the first pod was asked for.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      endTime:
                        type: string
                        description: When the last pod was given back. Absent while the surge runs.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
                      hadNoPod:
                        type: boolean
                        description: No extra pod of this surge has become available.
                  description: The last five surges, newest first.
                lastResetTime:
                  type: string
                  description: When another writer last put the target's replicas back in the middle of a surge.
                  format: date-time
                  pattern: ^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$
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
                  description: Ready, Degraded and Surging.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                pdbFloorPinned:
                  type: boolean
                  description: Not used. It is here so that objects from Azure's controller load whole.
              description: What Understudy sees and does.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: replicasurges.understudy.internal
  labels:
    app.kubernetes.io/part-of: understudy
spec:
  group: understudy.internal
  scope: Namespaced
  names:
    kind: ReplicaSurge
    plural: replicasurges
    singular: replicasurge
    listKind: ReplicaSurgeList
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Baseline
          type: integer
          jsonPath: .spec.baseline
        - name: Replicas
          type: integer
          jsonPath: .spec.replicas
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Raises the replicas of the workload that it is named after (deployment-NAME or statefulset-NAME) for as
            long as it exists. An EvictionAutoScaler creates and deletes it.
          properties:
            spec:
              type: object
              required:
                - baseline
                - replicas
              properties:
                baseline:
                  type: integer
                  minimum: 0
                  description: The replicas to start from. At any other count, nothing is written.
                replicas:
                  type: integer
                  minimum: 0
                  maximum: 2147483647
                  description: The replicas to run during the surge.
                applied:
                  type: boolean
                  description: True once the workload was seen to rise from the baseline. If it then goes back, it is left there.
              description: The raise.
