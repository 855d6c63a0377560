// One life of a coordinator: the real driver, scheduler, journal and publisher, on the fake disk and storage.
import { Coordinator } from '../../services/coordinator/coordinator.js';
import { openBucketJournal } from '../../services/coordinator/journal/bucket-journal.js';
import { Bucket } from '../../services/coordinator/journal/bucket.js';
import { openJournal, type LeadersJournal } from '../../services/coordinator/journal/journal.js';
import { createPublisher } from '../../services/coordinator/output/publisher.js';
import type { State } from '../../services/coordinator/scheduler/state.js';
import { errorMessage } from '../../services/lib/job/failure.js';
import { silentLog } from '../../services/lib/job/log.js';
import type { Cluster } from './cluster.js';
import { deafProbe } from './fake-disk.js';
import { Process, Violation } from './world.js';

const JOURNAL = '/state';
/** A new one each time: a shared promise would keep everything that ever waited on it. */
const never = () => new Promise<void>(() => {});
/** What a coordinator may stop for. Anything else is a broken assertion of its own. */
const FAIR_REASONS = /taken over|injected/;

export class Host extends Process {
  /** Set once it has replayed the journal. */
  coordinator?: Coordinator;
  epoch = 0;
  /** Calls that it has not answered. Each is told when the connection breaks. */
  readonly connections = new Set<() => void>();

  constructor(
    private readonly cluster: Cluster,
    number: number,
  ) {
    super(cluster.world, `coordinator-${number}`);
    this.start().catch((error) => this.exit(error));
  }

  get state(): State | undefined {
    return this.coordinator?.['driver'].state;
  }

  kill() {
    this.alive = false;
    for (const reset of this.connections) reset();
  }

  private async start() {
    const { storage, options, world } = this.cluster;
    const journal = await this.openJournal();
    const files = storage.connect((step) => this.beforeStep('storage', step));
    const publisher = createPublisher(files, {
      claimant: { id: 'cluster', advice: '' },
      isUnfinished: (jobId) => coordinator.isUnfinished(jobId),
    });
    if (journal.recovered.snapshot) world.count('recovered from a snapshot');
    const coordinator: Coordinator = await Coordinator.start({
      journal,
      publisher,
      storage: files,
      leaseMs: options.leaseMs,
      singleJob: options.singleJob,
      clock: this.clock,
      newJobId: this.cluster.newJobId,
      log: (_, message) => {
        world.note(`${this.name}: ${message}`);
        const turn =
          /backup|every stage that follows|every reduce|set aside|no progress|was silent|lost the output/.exec(message);
        if (turn) world.count(`log: ${turn[0]}`);
      },
    });
    this.coordinator = coordinator;
    this.cluster.invariants.recovered(this);
    void journal.lost?.then((error) => this.exit(error));
    this.exit(await coordinator.crashed);
  }

  private async openJournal(): Promise<LeadersJournal> {
    const { disk, bucket, options, world } = this.cluster;
    const { compactAfterBytes } = options;
    if (bucket === undefined) {
      const ownDisk = disk.connect((step) => this.beforeStep('disk', step));
      return openJournal(JOURNAL, { disk: ownDisk, probe: deafProbe, compactAfterBytes });
    }
    const journal = await openBucketJournal(new Bucket('s3://state', bucket.connect(this), this.clock, silentLog), {
      leader: { token: this.name, description: this.name },
      clock: { now: this.clock.now, after: (ms, call) => this.clock.after(ms / this.cluster.haste, call) },
      onWaiting: () => {},
      compactAfterBytes,
      tailBytes: compactAfterBytes / 2,
    });
    this.epoch = journal.term;
    if (this.cluster.hosts.some(({ alive, coordinator }) => alive && coordinator)) world.count('two leaders');
    return journal;
  }

  private exit(error: unknown) {
    const message = errorMessage(error);
    if (!this.alive) return;
    this.world.count('coordinator exits', message);
    // One that was overtaken while it read the journal may find any file gone.
    const wasOvertaken = !this.coordinator && this.cluster.hosts.some((other) => other !== this && other.alive);
    if (!FAIR_REASONS.test(message) && !wasOvertaken) this.world.fail(new Violation('coordinator-stays-up', message));
    this.kill();
  }

  private beforeStep(device: 'disk' | 'storage', step: string): void | Promise<void> {
    if (!this.alive) return never();
    const { world, cluster } = this;
    world.note(`${this.name} ${device}: ${step}`);
    if (step.startsWith('create epoch-')) this.epoch = Number(step.split('-')[1]);
    cluster.beforeStep(this, device, step);
    if (!this.alive) return never();
    if (device === 'storage') cluster.invariants.touch();
    if (this.frozen || step.startsWith('sync') || world.chance(0.1)) {
      return new Promise((resolve) =>
        this.clock.after(world.between(1, 4), () => (device === 'storage' && cluster.invariants.touch(), resolve())),
      );
    }
  }
}
