// The suites share one process, because starting one costs more than most of them take. Each also runs by itself.
import './adoption.suite.js';
import './ahead.suite.js';
import './attempts.suite.js';
import './faithful-copy.suite.js';
import './floors.suite.js';
import './generated.suite.js';
import './hold-limit.suite.js';
import './in-turn.suite.js';
import './layers.suite.js';
import './no-harm.suite.js';
import './opt-in.suite.js';
import './removal.suite.js';
import './replicas.suite.js';
import './stand-in-pod.suite.js';
import './stand-ins.suite.js';
import './status.suite.js';
import './upgrade-events.suite.js';
