// The eviction webhook. It sees each eviction before the budget does, and never learns the result.
import type { AdmissionRequest, Denial } from '../../../schemas/admission.js';
import { type Scaler, SCALERS } from '../../../schemas/eviction.js';
import type { Eviction, Pod } from '../../../schemas/kubernetes.js';
import type { Address } from '../../kube/client.js';
import { NO_SURGE } from '../../kube/evict.js';
import { keyOf } from '../../kube/names.js';
import { answersToBudget, isLive } from '../../kube/pods.js';
import { PODS } from '../../kube/resources.js';
import { instantOf } from '../../kube/time.js';
import type { ClusterCall } from '../../server/feature.js';
import { addressOf } from '../live/locate.js';
import { Reader } from '../live/reader.js';
import type { SharedReads } from '../live/shared-reads.js';
import type { EvictionMetrics } from '../metrics.js';
import { isFresh, isStatusBehind, refusedAttemptsOf } from '../model/spec.js';
import { Batches } from './batches.js';
import { reportOutcome } from './effects.js';
import { findScaler } from './find.js';
import { Outages } from './outages.js';
import { type Entry, runRound, type Ticket } from './round.js';
import type { Outcome } from './verdict.js';
import { denialOf, UNDECIDED } from './words.js';

interface Reply {
  outcome: 'covered' | 'uncovered' | 'ignored';
  denial?: Denial;
}

interface Request {
  namespace: string;
  name: string;
  /** From the eviction's precondition. */
  uid?: string;
  requestedBy?: string;
}

export class Gate {
  private readonly outages = new Outages();
  private readonly rounds = new Batches<Entry, Outcome | undefined>((entries, hasWaited) => {
    const [{ reader }] = entries as [Entry];
    return runRound(entries, hasWaited ? new Reader(reader.kube) : reader, this.shared, this.clock);
  });

  constructor(
    private readonly shared: SharedReads,
    private readonly metrics: EvictionMetrics,
    private readonly clock: () => number,
  ) {}

  async review(
    { namespace, name, dryRun, object, userInfo }: AdmissionRequest<Eviction>,
    call: ClusterCall,
  ): Promise<Reply> {
    // `kubectl drain --dry-run=server` sets only the second flag.
    const isDryRun = dryRun || object.deleteOptions?.dryRun?.length;
    if (isDryRun || object.metadata?.annotations?.[NO_SURGE]) return { outcome: 'ignored' };
    if (!namespace || !name) throw new Error('the request names no pod');

    const request = { namespace, name, uid: object.deleteOptions?.preconditions?.uid, requestedBy: userInfo?.username };
    const ticket: Ticket = {};
    const reply = await this.outages.guard(`${namespace}/${name}`, this.answer(request, ticket, call), call);
    ticket.isPutOff = !reply;
    return reply ?? { outcome: 'covered', denial: UNDECIDED };
  }

  private async answer(request: Request, ticket: Ticket, call: ClusterCall): Promise<Reply> {
    const { kube } = call;
    const { namespace, name, uid, requestedBy } = request;
    const reader = new Reader(kube);
    // Which scaler refused this pod last. Without that hint, a retry costs as much as a first try.
    const hint = `the scaler of ${namespace}/${name}`;
    const last = (await this.shared.recent.peek(hint)) as Address | undefined;
    const repeated = last && repeatRefusal(await reader.get<Scaler>(last), request, call.now);
    if (repeated) return { outcome: 'covered', denial: repeated };

    const pod = await reader.get<Pod>({ ...PODS, namespace, name });
    if (!pod || !isLive(pod) || (uid && uid !== pod.metadata.uid)) return { outcome: 'ignored' };
    const located = await findScaler(pod, requestedBy, this.shared, call);
    const asked = located && { ...located, requestedBy };
    const outcome = asked && (await this.rounds.add(keyOf(asked.scaler), { asked, ticket, reader }));
    if (!asked || !outcome) return { outcome: answersToBudget(pod) ? 'uncovered' : 'ignored' };

    if (outcome.denial) this.shared.recent.set(hint, addressOf(SCALERS, asked.scaler));
    // The verdict is stored, and must not wait for these writes or fail through them.
    reportOutcome(asked, outcome, this.metrics, call).catch((error: Error) =>
      call.log.warn({ error: error.message }, 'cannot mark the pod'),
    );
    return { outcome: 'covered', denial: outcome.denial };
  }
}

/** The status says that the sync hook still sees this pod waiting. That is enough to refuse again, but never to admit. */
function repeatRefusal(scaler: Scaler | undefined, { name, uid }: Request, now: number): Denial | undefined {
  if (!scaler || isStatusBehind(scaler)) return undefined;
  const waiting = scaler.status?.waiting?.find(({ pods }) => pods.includes(name));
  const record = refusedAttemptsOf(scaler, now).find((one) => one.podName === name && (!uid || one.uid === uid));
  if (!waiting || !record || !isFresh(scaler, record, now)) return undefined;
  return waiting.budget || now < instantOf(record.deadline) ? denialOf(waiting, record, scaler, now) : undefined;
}
