// Every duration of the feature that is not an option, each with its reason.
const seconds = (count: number) => count * 1000;

// Records

/** A retry inside this time writes nothing. It is also the longest that a retry is answered from the status alone. */
export const REFRESH_MS = seconds(15);
/** An eviction that we admit can still be refused by others. After this long, its pod counts as staying again. */
export const ADMISSION_MS = seconds(30);
/** A refused eviction is remembered for this long. That covers the descheduler's period, and a drainer's pause. */
export const MAX_PAUSE_MS = seconds(15 * 60);

// The webhook

/** The API server waits 10 seconds for us. The rest is for the look-up, and for a busy event loop. */
export const VERDICT_MS = seconds(5);
/** After that, the API server's cache has this long to say whether the eviction may be put off. */
export const LOOK_UP_MS = seconds(1);
/** No eviction goes unchecked sooner. It outlasts an election in etcd, or an API server's restart. */
export const OUTAGE_MS = seconds(60);
/** kubectl's own pause between tries. A longer `Retry-After` would only slow it down. */
export const MAX_RETRY_AFTER_MS = seconds(5);
/** A drain sends its evictions together, so they share what they read in this time. */
export const SHARED_MS = seconds(1);
/** What rarely changes is shared for longer: a node's health, and the scalers and Services around a new pod. */
export const STEADY_MS = seconds(5);
/** An API server's version changes only in an upgrade. */
export const VERSION_MS = seconds(60);
/** The longest that a replacement is kept off its node. The API server waits 10 seconds for that webhook. */
export const BINDING_MS = seconds(8);
/** The scheduler keeps room for such a replacement, so we look this often whether it has been dropped. */
export const BINDING_POLL_MS = seconds(1);

// Waiting for others

/** Another controller acts on a change within this time: it deletes an evicted pod, or sees one go. */
export const REACTION_MS = seconds(3);
/** A write of ours shows in every cache within this time. What has not happened by then is late. */
export const WRITE_MS = seconds(10);
/** In a large drain, a budget's status and Metacontroller's cache of it can both be this far behind the pods. */
export const BUDGET_LAG_MS = seconds(15);
/** A budget is broken if for this long it keeps a needless stand-in, or goes on counting an extra pod that has gone. */
export const BUDGET_PATIENCE_MS = seconds(60);
/** Two healthy pods of one workload differ by about this much in the time that they take to start. */
export const START_SLACK_MS = seconds(5);
/** The longest that a healthy pod takes to start. */
export const START_PATIENCE_MS = seconds(300);
/** From the moment that a stand-in is Ready, Karpenter needs about this long to remove the nodes that it has emptied. */
export const KARPENTER_SETTLE_MS = seconds(150);
/** A writer that put the replicas back once is likely to do it again within this time. */
export const RESET_MEMORY_MS = seconds(3600);

// Looking again

/** For what no watch reports and someone may be waiting for: a removal that has not shown, or room that is needed. */
export const SOON_MS = seconds(2);
/** A node that has been cordoned for a while looks this often whether another pod needs its stand-ins' room. */
export const ROOM_MS = seconds(10);
/** And this often at its pods, their scalers and the other draining nodes. */
export const PASS_MS = seconds(60);
/** For a surge that has outlived its cooldown. */
export const OVERDUE_MS = seconds(30);
/** A surge that outlives its cooldown by this much is stuck. It is longer than the default of NODE_HOLD_SECONDS. */
export const STUCK_MS = seconds(15 * 60);
/** Kubernetes deletes an Event after this time, so one that is still true is written again. */
export const EVENT_LIFE_MS = seconds(3600);
/** Anyone who can reach the port can scrape, so the gauges ask the API server at most this often. */
export const SCRAPE_MS = seconds(10);
