export { addMonths } from 'date-fns/addMonths';
export { milliseconds } from 'date-fns/milliseconds';
