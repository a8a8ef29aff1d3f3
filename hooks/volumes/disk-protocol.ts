// What the sidecar and its reader agree on. pvc-autoscaler-operator's sidecar uses the same values.
export const SIDECAR = 'diskhealthcheck';
export const DISK_PORT = 1251;
export const DISK_PATH = '/disk';
export const MOUNT_DIR = '/mnt';
