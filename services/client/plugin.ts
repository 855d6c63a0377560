import { readdirSync, statSync } from 'node:fs';
import { basename, extname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { errorMessage, MillraceError } from '../lib/job/failure.js';
import { packageFile } from '../lib/job/package-files.js';
import type { BundleOptions, Digests } from './bundle/bundle.js';
import { digestFile } from './digest.js';

/** One file that `import()` loads. */
export interface BuiltPlugin extends Digests {
  name: string;
  path: string;
}

function bundledPluginNames(): string[] {
  return readdirSync(packageFile('dist/plugins')).map((file) => basename(file, '.mjs'));
}

/** The path or name that the option `plugin` stands for. A caller in JavaScript may have passed anything. */
export function pluginName(plugin: unknown): string {
  const text = (plugin as Partial<URL> | undefined)?.href ?? plugin;
  if (typeof text !== 'string') {
    const given =
      typeof plugin === 'object' && plugin !== null
        ? 'an object'
        : typeof plugin === 'function'
          ? 'a function'
          : String(plugin);
    throw new MillraceError('refused', `plugin must be the path or file URL of a module, not ${given}`, {
      hint: "Tasks run in other processes, which load the job themselves. Export it from a file, and pass that file's path.",
    });
  }
  if (/^file:/i.test(text)) return fileURLToPath(text);
  if (!/^[a-z][a-z0-9+]+:\/\//i.test(text)) return text;
  throw new MillraceError('refused', `the plugin ${text} is not a file on this machine`, {
    hint: 'Pass a path, or a file URL such as import.meta.url.',
  });
}

/** Some bundled plugins can do nothing without a parameter. That is a wrong call, and not a failed job. */
export function checkBundledParams(plugin: string, { pattern, flags }: Readonly<Record<string, string>> = {}): void {
  if (plugin !== 'grep') return;
  const hint = 'Pass --param pattern=REGEX, and optionally --param flags=i.';
  if (pattern === undefined) throw new MillraceError('refused', 'grep needs a pattern', { hint });
  try {
    new RegExp(pattern, flags);
  } catch (error) {
    throw new MillraceError('refused', `grep cannot use its pattern: ${errorMessage(error)}`, { hint });
  }
}

/** Finds the plugin that the user named, and bundles it into the workspace unless it ships ready-made. */
export async function buildPlugin(typed: string, workspace: string, options: BundleOptions): Promise<BuiltPlugin> {
  if (bundledPluginNames().includes(typed)) return prebuiltPlugin(packageFile('dist/plugins', `${typed}.mjs`));

  const source = resolve(options.cwd, typed);
  if (!statSync(source, { throwIfNoEntry: false })?.isFile()) {
    throw new MillraceError('refused', `there is no plugin file ${typed}`, {
      hint: `Name a .ts, .mts, .js or .mjs file, or one of: ${bundledPluginNames().join(', ')}.`,
    });
  }
  if (!/^\.[cm]?[jt]s$/.test(extname(source))) {
    throw new MillraceError('refused', `the plugin ${typed} is not a JavaScript or TypeScript file`, {
      hint: 'The plugin comes first, and the inputs after it.',
    });
  }
  const { bundle } = await import('./bundle/bundle.js');
  const name = stem(source);
  const path = join(workspace, 'plugin.mjs');
  return { name, path, ...(await bundle(source, path, options)) };
}

export async function prebuiltPlugin(path: string): Promise<BuiltPlugin> {
  const digest = await digestFile(path);
  return { name: stem(path), path, digest, codeDigest: digest, unseen: [] };
}

function stem(path: string): string {
  return basename(path, extname(path));
}
