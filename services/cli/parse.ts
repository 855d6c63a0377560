import parser, { type Arguments } from 'yargs-parser';
import { errorMessage, MillraceError } from '../lib/job/failure.js';
import { nearest } from '../lib/job/suggest.js';
import { EXIT } from './exit.js';
import { dashed, FLAGS, type Flag, type FlagName, type Flags } from './flags.js';
import { commandHelp } from './help.js';
import type { CommandSyntax } from './syntax.js';
import { terminal } from './terminal.js';

export type { CommandSyntax };

/** Reads one command's arguments, and applies its flags for stderr. With `--help` it prints the help and exits. */
export function parseCommand(syntax: CommandSyntax, args: string[]): { operands: string[]; flags: Flags } {
  const names = Object.values(syntax.flags).flat();
  const argv = splitArguments(args, names, `mr ${syntax.name}`);
  if (argv.help) {
    console.log(commandHelp(syntax));
    process.exit(EXIT.success);
  }
  const typed = new Set(names.filter((name) => argv[dashed(name)] !== undefined));
  const values = names.map((name) => [name, readFlag(name, argv[dashed(name)])]);
  const flags = { ...Object.fromEntries(values), typed } as Flags;
  terminal.configure(flags);
  return { operands: argv._.map(String), flags };
}

/** This is yargs's own parser. The rest of yargs takes longer to load than a small job takes to run. */
function splitArguments(args: string[], names: readonly FlagName[], helpCommand: string): Arguments {
  const flags = names.map((name) => ({ key: dashed(name), ...(FLAGS[name] as Flag) }));
  const keysWith = (hasValue: boolean): string[] =>
    flags.filter(({ value }) => (value !== undefined) === hasValue).map(({ key }) => key);
  const alias = { help: 'h', ...Object.fromEntries(flags.flatMap(({ key, alias }) => (alias ? [[key, alias]] : []))) };
  const { argv, error } = parser.detailed(args, {
    alias,
    string: keysWith(true),
    boolean: ['help', ...keysWith(false)],
    // NaN stands for "one value, which must be there".
    narg: Object.fromEntries(keysWith(true).map((key) => [key, NaN])),
    configuration: {
      'camel-case-expansion': false,
      'dot-notation': false,
      'parse-numbers': false,
      'parse-positional-numbers': false,
    },
  });
  if (error) {
    const key = error.message.split(': ').at(-1)!;
    throw wrongCall(`${key.length > 1 ? '--' : '-'}${key} needs a value`, helpCommand);
  }
  const known = new Set(['_', ...names.map(dashed), ...Object.entries(alias).flat()]);
  const unknown = Object.keys(argv).filter((key) => !known.has(key));
  if (unknown.length === 0) return argv;
  if (unknown.length > 1) throw wrongCall(`unknown flags: ${unknown.join(', ')}`, helpCommand);
  const meant = nearest(unknown[0], names.map(dashed));
  throw wrongCall(`unknown flag: ${unknown[0]}${meant ? `; did you mean --${meant}?` : ''}`, helpCommand);
}

export function wrongCall(message: string, helpCommand: string): MillraceError {
  return new MillraceError('refused', message, { hint: `See \`${helpCommand} --help\`.` });
}

/** Refuses flags that would do nothing. The environment is shared by many commands, so it gets no blame. */
export function refuseFlags(flags: Flags, names: readonly FlagName[], reason: string): void {
  const name = names.find((name) => flags.typed.has(name));
  if (name) throw new MillraceError('refused', `--${dashed(name)} ${reason}`);
}

/**
 * The environment is read here because yargs would take every MR_ variable for a flag, and refuse those that this
 * command lacks: MR_TOKEN, say, or the ones that Kubernetes sets for a service named mr.
 */
function readFlag(name: FlagName, typed: unknown): unknown {
  const { parse, repeatable, value }: Flag = FLAGS[name];
  const variable = `MR_${dashed(name).replaceAll('-', '_').toUpperCase()}`;
  const given = typed ?? (process.env[variable] || undefined);
  if (given === undefined) return undefined;
  try {
    if (value && [given].flat().includes(false)) throw new Error('is not a switch');
    const values = [given].flat().map((text) => parse(String(text)));
    return repeatable ? values : values.at(-1);
  } catch (error) {
    throw new MillraceError(
      'refused',
      `${typed === undefined ? variable : `--${dashed(name)}`} ${errorMessage(error)}`,
    );
  }
}
