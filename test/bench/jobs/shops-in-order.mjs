import job from './shops.mjs';

export default { ...job, partition: 'range' };
