import { crashloop } from './crashloop/feature.js';
import { eviction } from './eviction/feature.js';
import { resources } from './resources/feature.js';
import type { Feature } from './server/feature.js';
import { volumes } from './volumes/feature.js';

export const features: Feature[] = [eviction, volumes, resources, crashloop];
