// The folders of manifests/ that an installation applies.
export const ALWAYS = ['core', 'eviction'];
export const OPTIONAL = ['volumes', 'resources', 'crashloop'];
