export { largest, readRuns } from './runs';
export { narrow, widen } from './numbers';
