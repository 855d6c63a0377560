// The most requested URLs of each day, from nginx access logs.
//   mr run top-urls.ts logs/ --param top=10
import { count, desc, type PipelineArguments, read, type RowContext, type Write } from 'millrace';

const REQUEST = /\[(\d\d)\/(\w{3})\/(\d{4}):[^\]]*\] "[A-Z]+ ([^ ?"]+)/;
const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];

function requestIn(line: string, context: RowContext): { day: string; url: string }[] {
  const [, day, month, year, url] = REQUEST.exec(line) ?? [];
  if (url) return [{ day: `${year}-${String(MONTHS.indexOf(month) + 1).padStart(2, '0')}-${day}`, url }];
  context.count('lines without a request');
  return [];
}

export default ({ params }: PipelineArguments): Write =>
  read
    .lines()
    .flatMap(requestIn)
    .groupBy('day', 'url')
    .aggregate({ hits: count() })
    .groupBy('day')
    .top(Number(params.top ?? 10), desc('hits'), 'url')
    .write.csv();
