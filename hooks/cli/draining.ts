import type { Node } from '../../schemas/kubernetes.js';

const TAINTS = ['karpenter.sh/disrupted', 'karpenter.sh/disruption', 'ToBeDeletedByClusterAutoscaler'];

export const isDraining = ({ spec }: Node) =>
  !!spec?.unschedulable || !!spec?.taints?.some(({ key }) => TAINTS.includes(key));
