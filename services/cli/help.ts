import { createRequire } from 'node:module';
import type yargs from 'yargs';
import type { Argv } from 'yargs';
import { dashed, FLAGS, type Flag } from './flags.js';
import { SYNTAX, type CommandSyntax } from './syntax.js';

const HELP_WIDTH = 110;

export function commandHelp({ name, usage, summary, details, flags, describe = {}, examples }: CommandSyntax): string {
  const page = newPage([`mr ${name} ${usage}`, summary, details ?? []].flat().join('\n\n'))
    .version(false)
    .example(examples)
    .epilogue('Each flag can also be set in the environment: --log-format is MR_LOG_FORMAT.');
  for (const [group, names] of Object.entries(flags)) {
    for (const name of names) {
      const { value, alias, describe: meaning }: Flag = FLAGS[name];
      const text = `${value ? `${value}: ` : ''}${describe[name] ?? meaning}`;
      page.option(dashed(name), { alias, group: `${group}:`, describe: text });
    }
  }
  return textOf(page);
}

export function overviewHelp(): string {
  const page = newPage('mr COMMAND [flags]\n\nMapReduce for Node: on the cores of this machine, or on a cluster.')
    .example(SYNTAX.run.examples.slice(0, 2))
    .epilogue('`mr COMMAND --help` lists the flags of a command.');
  for (const { name, summary } of Object.values(SYNTAX)) page.command(name, summary);
  return textOf(page.command('streaming', 'Run a Hadoop Streaming command line.'));
}

function newPage(usage: string): Argv {
  // Loaded only now, as it is slow to load.
  const newParser = createRequire(import.meta.url)('yargs') as typeof yargs;
  const page = newParser([])
    .scriptName('mr')
    .locale('en')
    .usage(usage)
    .wrap(Math.min(HELP_WIDTH, process.stdout.columns || HELP_WIDTH))
    .help(false)
    .option('help', { alias: 'h', type: 'boolean', describe: 'show this help' });
  // A flag's description already starts with what it takes. The typings lack this method.
  return (page as unknown as { usageConfiguration(settings: object): Argv }).usageConfiguration({ 'hide-types': true });
}

function textOf(page: Argv): string {
  let text = '';
  page.showHelp((help) => (text = help));
  return text;
}
