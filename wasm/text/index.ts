export { countLines } from './lines';
