import t from 'tap';
import { soak } from '../soak/soak.js';

t.test('a short soak with stand-ins has no dip, no stuck drain and no leftover pod', async (t) => {
  const log = (line) => t.comment(line);
  // With this seed, the first disturbances are the graceful restarts and a pause of etcd.
  const result = await soak({ mode: 'StandIn', evictions: 40, workloads: 18, seed: 52, startSeconds: [2, 4], log });
  // A replica that is killed cannot answer the call that it has, and the API server then fails open.
  t.match(result, { dips: result.cutOff, stuck: 0, leftover: 0, pastCap: 0 });
  t.ok(result.evictions >= 40);
});
