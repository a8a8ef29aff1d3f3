// The suites share one process, because starting one costs more than most of them take. Each also runs by itself.
import './client.suite.js';
import './clock.suite.js';
import './json.suite.js';
import './load.suite.js';
import './odd-values.suite.js';
import './retry.suite.js';
import './routes.suite.js';
