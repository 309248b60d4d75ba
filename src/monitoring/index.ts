/**
 * Pings, notifications, Prometheus metrics and a health check.
 *
 * @module tickwright/monitoring
 */
export { notify, type NotifyOptions } from './notify.js';
export { ping, type PingUrls } from './ping.js';
export { prometheus, type PrometheusModule } from './prometheus.js';
export { delivered } from './requests.js';
export { type MonitoringOptions, type ServedMonitoring, serveMonitoring } from './serve.js';
export type { NotifyEvent } from './webhook.js';
