// A standby may become the primary. Over a connection that had stayed open, two entries would then reach one replica.
import t from 'tap';
import { PING } from '../../../hooks/eviction/ping.js';
import { ADMISSION_TOKEN } from '../../support/service.js';
import { liveService } from './live.js';

const CALLS = [
  ['an eviction', 200, { name: 'p0', object: {} }],
  ["the operator's check", 200, { name: 'p0', object: { metadata: { annotations: { [PING]: 'true' } } } }],
  ['a call that fails', 200, { object: {} }],
  ['a malformed call', 400, { uid: 1 }],
  ['a call with another token', 401, { name: 'p0', object: {} }, 'old'],
];

for (const [title, status, request, token = ADMISSION_TOKEN] of CALLS) {
  t.test(`the standby's entry closes its connection after ${title}`, async (t) => {
    const { statusCode, headers } = await liveService([]).admission.inject({
      method: 'POST',
      url: `/admit/${token}/eviction/standby`,
      payload: {
        apiVersion: 'admission.k8s.io/v1',
        kind: 'AdmissionReview',
        request: { uid: 'u', namespace: 'shop', ...request },
      },
    });
    t.same([statusCode, headers.connection], [status, 'close']);
  });
}
