// The scanners of CSV and JSON. services/lib/formats/scan has their callers, and describes the tape that they write.
export { countLines } from './bytes';
export { headersScanned, passOpenRow, scanCsv, setTable } from './csv';
export { canCloseField, findClosingQuote, followQuotes, setDialect, setFieldList } from './csv-syntax';
export { passJsonValue, scanJsonLines, scanJsonValues } from './json';
export { jsonFault } from './json-syntax';
export { bytesScanned, linesScanned, setLayout } from './memory';
