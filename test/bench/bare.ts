// A fastify route that parses the body and does nothing with it.
import Fastify from 'fastify';

const app = Fastify({ bodyLimit: 2 ** 26 }).post('/eviction/sync', () => ({}));
await app.listen({ host: '127.0.0.1', port: 0 });
console.log(JSON.stringify({ msg: 'listening', port: app.server.address().port, pid: process.pid }));
