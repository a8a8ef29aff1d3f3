// The folders of manifests/ that an installation applies.
export const ALWAYS = ['base', 'eviction'];
export const OPTIONAL = ['volumes', 'resources', 'crashloop'];
