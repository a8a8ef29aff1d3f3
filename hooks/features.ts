import { crashloop } from './crashloop/feature.js';
import { eviction } from './eviction/feature.js';
import type { Feature } from './server/feature.js';

export const features: Feature[] = [eviction, crashloop];
