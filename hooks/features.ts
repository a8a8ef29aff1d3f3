import type { Feature } from './server/feature.js';

export const features: Feature[] = [];
