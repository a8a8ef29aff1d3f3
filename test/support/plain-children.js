// tap puts its loader into every Node process that a test starts. Tests must run the program as users do.
import processOnSpawn from 'process-on-spawn';

processOnSpawn.removeAllListeners();
delete process.env.NODE_OPTIONS;
