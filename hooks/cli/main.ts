#!/usr/bin/env node
import { Command } from 'commander';

const program = new Command('understudy');
program.command('serve').action(async () => (await import('./serve.js')).serve({}));
await program.parseAsync();
