// A standby may become the primary. Over a connection that had stayed open, two entries would then reach one replica.
import t from 'tap';
import { PING } from '../../../hooks/eviction/ping.js';
import { ADMISSION_TOKEN } from '../../support/service.js';
import { liveService } from './live.js';

const EVICTION = { name: 'p0', object: {} };
const CHECK = { name: 'p0', object: { metadata: { annotations: { [PING]: 'true' } } } };

async function call(entry, request, token = ADMISSION_TOKEN) {
  const { statusCode, headers } = await liveService([]).admission.inject({
    method: 'POST',
    url: `/admit/${token}/eviction/${entry}`,
    payload: {
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      request: { uid: 'u', namespace: 'shop', ...request },
    },
  });
  return [statusCode, headers.connection];
}

t.test("the standby's entry closes its connection after any answer", async (t) => {
  t.same(await call('standby', EVICTION), [200, 'close'], 'an eviction');
  t.same(await call('standby', CHECK), [200, 'close'], "the operator's check");
  t.same(await call('standby', { object: {} }), [200, 'close'], 'a call that fails');
  t.same(await call('standby', { uid: 1 }), [400, 'close'], 'a malformed call');
  t.same(await call('standby', EVICTION, 'old'), [401, 'close'], 'another token');
});

t.test("the primary's entry keeps its connection, except after a check", async (t) => {
  t.same(await call('primary', EVICTION), [200, 'keep-alive']);
  t.same(await call('primary', CHECK), [200, 'close']);
});
