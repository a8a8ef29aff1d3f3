// The built service as a process of its own, on free ports, with no cluster unless `env` gives one.
import { join } from 'node:path';
import { completeSecrets, writeSecrets } from '../../hooks/installation/secrets.js';
import { scratch } from '../rig/files.js';
import { BIN, start } from '../rig/processes.js';

export async function serve({ env = {}, command = [process.execPath, BIN, 'serve'], tls = false } = {}) {
  const directory = scratch();
  const secrets = await completeSecrets({}, ['127.0.0.1'], Date.now());
  writeSecrets(secrets, directory);
  const settings = { PORT: '0', TLS_PORT: '0', ADMISSION_PORT: '0', ...(tls && { TLS_DIR: directory }), ...env };
  const child = start(join(directory, 'log'), command[0], command.slice(1), settings);
  const line = await child.until('the service', () => child.log().match(/^.*"listening".*$/m)?.[0]);
  const { port, tlsPort, admissionPort, pid } = JSON.parse(line);
  return { ...child, pid, port, tlsPort, admissionPort, directory, secrets, url: `http://127.0.0.1:${port}` };
}
