// The application code that snippets in the docs call without showing.
declare function sendReport(options?: unknown): Promise<void>;
declare function save(value: unknown): Promise<void>;
declare function nextBookingAfter(time: Date): Promise<Date | null>;
declare function cleanTmp(): Promise<void>;
declare function rotateLogs(): Promise<void>;
