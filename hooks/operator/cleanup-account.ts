// `helm uninstall` and `kubectl delete` remove the operator's rights together with its pod. To clean up after them, the
// operator keeps a token of a second ServiceAccount with the same ClusterRole. No manifest lists that account, so those
// commands leave it alone.
import { OURS } from '../../schemas/crd.js';
import type { KubeObject } from '../../schemas/kubernetes.js';
import { hasStatus, Kube } from '../kube/client.js';
import { NAMESPACES } from '../kube/resources.js';
import { addressOf, type Manifest, OPERATOR } from '../installation/manifests.js';

const NAME = 'understudy-cleanup';
const RBAC = 'rbac.authorization.k8s.io';
const TOKEN_SECONDS = 3600;
const RENEW_AFTER_MS = 600_000;

/** It owns the account and the binding, so deleting it deletes all three. */
export const CLEANUP_ROLE = { apiVersion: `${RBAC}/v1`, resource: 'clusterroles', name: NAME };

export const SERVICE_ACCOUNTS = { apiVersion: 'v1', resource: 'serviceaccounts' };

export const ownedBy = ({ apiVersion = '', kind = '', metadata: { name, uid = '' } }: KubeObject) => [
  { apiVersion, kind, name, uid },
];

export class CleanupAccount {
  /** A client that acts as the account. Undefined until the first renewal. */
  kube?: Kube;
  private renewedAt = 0;

  constructor(
    private readonly operator: Kube,
    private readonly namespace: string,
  ) {}

  /** Creates the account and gets a token, unless the current token is new and still works. */
  async renew(): Promise<void> {
    if (Date.now() < this.renewedAt + RENEW_AFTER_MS && (await this.stillWorks())) return;
    await this.create();
    const { status } = await this.operator.create<{ status: { token: string } }>(
      { ...SERVICE_ACCOUNTS, namespace: this.namespace, name: NAME, subresource: 'token' },
      { spec: { expirationSeconds: TOKEN_SECONDS } },
    );
    const authorization = `Bearer ${status.token}`;
    this.kube = new Kube((call) => this.operator.transport({ ...call, headers: { ...call.headers, authorization } }));
    this.renewedAt = Date.now();
  }

  private async stillWorks(): Promise<boolean> {
    try {
      return !!(await this.kube?.get({ ...NAMESPACES, name: this.namespace }));
    } catch (error) {
      if (hasStatus(error, 401, 403)) return false;
      throw error;
    }
  }

  private async create(): Promise<void> {
    const { operator, namespace } = this;
    const apply = (manifest: Manifest) =>
      operator.patch<KubeObject>(addressOf(manifest), manifest, 'apply', { force: 'true' });
    const namespaceObject = await operator.get<KubeObject>({ ...NAMESPACES, name: namespace });
    const original = await operator.get<{ rules: object[] }>({ ...CLEANUP_ROLE, name: OPERATOR });
    if (!namespaceObject || !original) throw new Error(`cannot find clusterrole/${OPERATOR} or its namespace`);

    // If the operator never gets to delete the role, the role still goes with the namespace.
    const role = await apply({
      apiVersion: CLEANUP_ROLE.apiVersion,
      kind: 'ClusterRole',
      metadata: { name: NAME, labels: OURS, ownerReferences: ownedBy(namespaceObject) },
      rules: original.rules,
    });
    const metadata = { name: NAME, labels: OURS, ownerReferences: ownedBy(role) };
    await apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { ...metadata, namespace } });
    await apply({
      apiVersion: CLEANUP_ROLE.apiVersion,
      kind: 'ClusterRoleBinding',
      metadata,
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: NAME },
      subjects: [{ kind: 'ServiceAccount', namespace, name: NAME }],
    });
  }
}
