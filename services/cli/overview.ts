import { releaseVersion } from '../lib/job/package-files.js';
import { nearest } from '../lib/job/suggest.js';
import { EXIT } from './exit.js';
import { overviewHelp } from './help.js';
import { wrongCall } from './parse.js';
import { SYNTAX } from './syntax.js';

/** What `mr` does with no command that it knows: help, the version, or an error. */
export function overview(args: string[]): number {
  if (args.length === 0) {
    console.error(overviewHelp());
    return EXIT.refused;
  }
  if (!args[0].startsWith('-')) {
    const meant = nearest(args[0], [...Object.keys(SYNTAX), 'streaming']);
    throw wrongCall(`unknown command '${args[0]}'${meant ? `; did you mean ${meant}?` : ''}`, 'mr');
  }
  if (args.includes('--version')) {
    console.log(releaseVersion());
  } else if (args.includes('--help') || args.includes('-h')) console.log(overviewHelp());
  else throw wrongCall('the command must come first', 'mr');
  return EXIT.success;
}
