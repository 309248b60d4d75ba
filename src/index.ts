/// <reference lib="esnext.disposable" preserve="true" />

/**
 * The task, its policies and the scheduler.
 *
 * @module tickwright
 */
export type { DayRule, Dialect } from './calendar/pattern.js';
export * from './errors/errors.js';

export type { Clock } from './time/clock.js';
export type { Duration, DurationParts } from './time/duration.js';
export type { Instant } from './time/instant.js';
export { TimeInterval } from './time/time-interval.js';

export { type CalendarOptions, CalendarTriggerPolicy } from './policies/calendar-trigger-policy.js';
export { cron, type CronOptions, type CronSchedule } from './policies/cron.js';
export type { IAsyncTriggerPolicy, ISchedule, ITriggerPolicy, Policy, TriggerContext } from './policies/interfaces.js';
export { isSchedule } from './policies/ask.js';
export { at } from './policies/at.js';
export { backoff, type BackoffOptions } from './policies/backoff.js';
export { between, type Bounds } from './policies/between.js';
export type { BuiltInPolicy, Schedule } from './policies/built-in.js';
export { businessDays, type BusinessDaysOptions } from './policies/business-days.js';
export { calendarInterval, type CalendarIntervalOptions, type CalendarStep } from './policies/calendar-interval.js';
export { type Days, days } from './policies/days.js';
export { definePolicy } from './policies/define-policy.js';
export { defineSchedule, type DefineScheduleOptions } from './policies/define-schedule.js';
export { describe } from './policies/describe.js';
export { every, type EveryOptions } from './policies/every.js';
export { except } from './policies/except.js';
export { policyFromJSON } from './policies/from-json.js';
export { intersection } from './policies/intersection.js';
export { jitter } from './policies/jitter.js';
export { LazyTicker } from './policies/lazy-ticker.js';
export type { DaysData, DurationData, PolicyData } from './policies/plain-data.js';
export { spread } from './policies/spread.js';
export { union } from './policies/union.js';
export { daily, hourly, monthly, type Weekday, weekly, type ZoneOptions } from './policies/wall-times.js';
export { nextTimes } from './policies/next-times.js';
export { TimerTriggerPolicy } from './policies/timer-trigger-policy.js';

export type { MissedSlots, TaskEvents } from './task/events.js';
export type { TaskOptions } from './task/options.js';
export type { MissedReason } from './task/planner.js';
export type { RetryOptions } from './task/retry.js';
export type { MissedMode, RunOptions } from './task/rules.js';
export type { Run } from './task/run.js';
export type { TaskSnapshot } from './task/snapshot.js';
export { TaskState } from './task/state.js';
export { Task, type TaskCallback } from './task/task.js';

export type { Backend } from './scheduler/backend.js';
export type { GroupPass, SchedulerEvents } from './scheduler/events.js';
export type { JobHandler, JobObject, JobRun } from './scheduler/handler.js';
export type { DeclareOptions, GroupOptions, JobOptions, JobSettings, MemberOptions } from './scheduler/job-options.js';
export type { CreateOptions, JobChanges, RequestOptions } from './scheduler/management.js';
export type { SchedulerModule } from './scheduler/modules.js';
export type { Explanation, ExplanationReason } from './scheduler/queries/explain.js';
export type { JobInfo, JobState } from './scheduler/queries/job-info.js';
export type { JobPage, ListOptions } from './scheduler/queries/list.js';
export type { ErrorData, HistoryEntry, Outcome, RunTrigger } from './scheduler/records/history.js';
export type { JobKind, StoredOptions } from './scheduler/records/spec.js';
export { scheduled, type ScheduledDecorator, type ScheduledOptions } from './scheduler/scheduled.js';
export { type JobGroup, Scheduler, type SchedulerOptions } from './scheduler/scheduler.js';
