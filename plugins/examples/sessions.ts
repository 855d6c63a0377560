// Cuts each user's events into sessions. They stream by in order of time, so no user's events need fit in memory.
//   mr run sessions.ts events.jsonl --param gapMinutes=30
import { type Dataset, type PipelineArguments, read } from 'millrace';

interface Session {
  user: string;
  start: Date;
  end: Date;
  events: number;
}

export default ({ params: { gapMinutes = '30' } }: PipelineArguments): Dataset<Session> =>
  read
    .jsonl({ types: { user: 'string!', time: 'timestamp!' } })
    .groupBy('user')
    .mapGroups(
      function* ({ user }, events) {
        let session;
        for (const { time } of events) {
          if (session && time.getTime() - session.end.getTime() > Number(gapMinutes) * 60_000) {
            yield session;
            session = undefined;
          }
          session ??= { user, start: time, end: time, events: 0 };
          session.end = time;
          session.events++;
        }
        if (session) yield session;
      },
      { sortBy: ['time'] },
    );
