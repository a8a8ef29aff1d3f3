// Reads the workloads of custom controllers, but only those that the service may read. A floor covers no others.
import { ApiError, type Address, type Kube, pathOf } from '../kube/client.js';
import { findNamespace, isInstalled } from './install/survey.js';

const REVIEWS = { apiVersion: 'authorization.k8s.io/v1', resource: 'localsubjectaccessreviews' };

/** The function that this gives reads each address once. It fails with 403 if the user may not ask, too. */
export function customReader(kube: Kube): (address: Address) => Promise<unknown> {
  const answers = new Map<string, Promise<unknown>>();
  let account: Promise<string | undefined> | undefined;
  const findAccount = async () =>
    (await isInstalled(kube)) ? `system:serviceaccount:${await findNamespace(kube, undefined)}:understudy` : undefined;

  async function read(address: Address): Promise<unknown> {
    const { apiVersion, ...attributes } = address;
    // An address with no name is for discovery, which is open to all.
    const user = address.name && (await (account ??= findAccount()));
    if (user) {
      const group = apiVersion.includes('/') ? apiVersion.split('/')[0] : '';
      const spec = { user, resourceAttributes: { ...attributes, group, verb: 'get' } };
      const { status } = await kube.create<{ status: { allowed: boolean } }>(
        { ...REVIEWS, namespace: address.namespace },
        { spec },
      );
      if (!status.allowed) throw new ApiError(403, `${user} may not get ${pathOf(address)}`);
    }
    return kube.get(address);
  }

  return (address) => {
    const answer = answers.get(pathOf(address)) ?? read(address);
    answers.set(pathOf(address), answer);
    return answer;
  };
}
