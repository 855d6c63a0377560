// The runner's entry point. The compiled code of Node's own modules is valid only under V8's default flags, and without
// it they and the watchdog's thread take twice as long to load. The heap has been sized by now, and stays as it is.
import { setFlagsFromString } from 'node:v8';

for (const flag of process.execArgv) setFlagsFromString(flag.replace(/=\d+$/, '=0'));
await import('./main.js');
