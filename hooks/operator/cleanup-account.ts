// `helm uninstall` and `kubectl delete` remove the operator's rights together with its pod. To clean up after them, the
// operator keeps a token of a second ServiceAccount that has only the rights for that job. No manifest lists that account
// or its role, so those commands leave them alone.
import { OURS } from '../../schemas/crd.js';
import type { KubeObject } from '../../schemas/kubernetes.js';
import { hasStatus, Kube } from '../kube/client.js';
import { NAMESPACES } from '../kube/resources.js';
import { type Manifest, readFile } from '../installation/manifests.js';
import { CLEANUP_ROLE, OPERATOR } from '../installation/names.js';

const NAME = CLEANUP_ROLE.name;
const RBAC = 'rbac.authorization.k8s.io';
const TOKEN_SECONDS = 3600;
const RENEW_AFTER_MS = 600_000;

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
    const apply = (resource: string, manifest: Manifest) => {
      const address = { apiVersion: manifest.apiVersion, resource, namespace: manifest.metadata.namespace, name: NAME };
      return operator.patch<KubeObject>(address, manifest, 'apply', { force: 'true' });
    };
    const namespaceObject = await operator.get<KubeObject>({ ...NAMESPACES, name: namespace });
    if (!namespaceObject) throw new Error(`there is no namespace ${namespace}`);
    const shipped = readFile('base', 'operator-rbac.yaml') as Manifest[];

    // If the operator never gets to delete the role, the role still goes with the namespace.
    const role = await apply('clusterroles', {
      apiVersion: CLEANUP_ROLE.apiVersion,
      kind: 'ClusterRole',
      metadata: { name: NAME, labels: OURS, ownerReferences: ownedBy(namespaceObject) },
      rules: shipped.find(({ metadata, rules }) => rules && metadata.name === `${OPERATOR}-removal`)?.rules,
    });
    const metadata = { name: NAME, labels: OURS, ownerReferences: ownedBy(role) };
    await apply('serviceaccounts', { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { ...metadata, namespace } });
    await apply('clusterrolebindings', {
      apiVersion: CLEANUP_ROLE.apiVersion,
      kind: 'ClusterRoleBinding',
      metadata,
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: NAME },
      subjects: [{ kind: 'ServiceAccount', namespace, name: NAME }],
    });
  }
}
