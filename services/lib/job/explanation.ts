// What `mr explain` says of a job or a pipeline. Stages are numbered from 1, by their place.

export interface ExplainedStage {
  /** The job's inputs that it reads. `fields` is absent where records have none. */
  inputs: { name: string; fields?: string }[];
  /** The stages whose rows it reads. */
  after: number[];
  /** Each after the one that feeds it. */
  operators: ExplainedOperator[];
}

export interface ExplainedOperator {
  name: string;
  /** Its file and line. */
  at?: string;
  /** How many forks lie between it and its stage's start. */
  depth: number;
  startsBranch?: true;
  note?: string;
}
