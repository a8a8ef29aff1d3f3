// A proxy in front of the API server that holds back each watch's events, as a busy cache would. Order is kept.
import https from 'node:https';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

export async function startLagProxy({ server, ca, pair }, lagMs) {
  const agent = new https.Agent({ ca, keepAlive: true });
  const proxy = https.createServer(pair, (request, response) => {
    const { method, headers, url } = request;
    const upstream = https.request(server + url, { method, headers, agent }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on('error', () => response.destroy());
      if (!url.includes('watch=true')) return answer.pipe(response);
      let queue = Promise.resolve();
      const later = (act) => {
        const due = sleep(lagMs());
        queue = queue.then(() => due).then(act);
      };
      answer.on('data', (chunk) => later(() => response.write(chunk))).on('end', () => later(() => response.end()));
    });
    upstream.on('error', () => response.destroy());
    response.on('close', () => response.writableFinished || upstream.destroy());
    request.pipe(upstream);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return {
    server: `https://127.0.0.1:${proxy.address().port}`,
    stop() {
      proxy.close().closeAllConnections();
      agent.destroy();
    },
  };
}
