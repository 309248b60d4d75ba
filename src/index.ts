/// <reference lib="esnext.disposable" preserve="true" />

/**
 * The task, its policies and the scheduler.
 *
 * @module tickwright
 */
export type { CalendarEvent } from './calendar/rrule/select-events.js';
export type { Dates } from './policies/combinators/whole-days.js';
export type { DayRule, Dialect } from './calendar/pattern.js';
export * from './errors/errors.js';

export type { Clock } from './time/clock.js';
export type { Duration, DurationParts } from './time/duration.js';
export type { Instant } from './time/instant.js';
export { TimeInterval } from './time/time-interval.js';

export { type CalendarOptions, CalendarTriggerPolicy } from './policies/schedules/calendar-trigger-policy.js';
export { cron, type CronOptions, type CronSchedule } from './policies/schedules/cron.js';
export type { IAsyncTriggerPolicy, ISchedule, ITriggerPolicy, Policy, TriggerContext } from './policies/interfaces.js';
export { isSchedule } from './policies/ask.js';
export { at } from './policies/schedules/at.js';
export { backoff, type BackoffOptions } from './policies/timers/backoff.js';
export { between, type Bounds } from './policies/combinators/between.js';
export type { BuiltInPolicy, Schedule } from './policies/built-in.js';
export { businessDays, type BusinessDaysOptions } from './policies/combinators/business-days.js';
export {
  calendarInterval,
  type CalendarIntervalOptions,
  type CalendarStep,
} from './policies/schedules/calendar-interval.js';
export { type Days, days } from './policies/combinators/days.js';
export { definePolicy } from './policies/json/define-policy.js';
export { defineSchedule, type DefineScheduleOptions } from './policies/schedules/define-schedule.js';
export { describe } from './policies/describe.js';
export { every, type EveryOptions } from './policies/schedules/every.js';
export { except } from './policies/combinators/except.js';
export { type FromJsonOptions, policyFromJSON } from './policies/json/from-json.js';
export { intersection } from './policies/combinators/intersection.js';
export { jitter } from './policies/combinators/jitter.js';
export { LazyTicker } from './policies/lazy-ticker.js';
export type { DaysData, DurationData, PolicyData } from './policies/json/plain-data.js';
export { spread } from './policies/combinators/spread.js';
export { union } from './policies/combinators/union.js';
export {
  daily,
  hourly,
  type LocalTimeOptions,
  monthly,
  type Weekday,
  weekly,
  type ZoneOptions,
} from './policies/schedules/wall-times.js';
export { nextTimes } from './policies/next-times.js';
export { type ParseOptions, parsePolicy } from './policies/parse-policy.js';
export { isSlot, previousTimes } from './policies/past-times.js';
export { rrule, type RRuleOptions } from './policies/schedules/rrule.js';
export { TimerTriggerPolicy } from './policies/timers/timer-trigger-policy.js';

export type { TaskEvents } from './task/events.js';
export type { TaskOptions } from './task/options.js';
export type { MissedReason, MissedSlots } from './runs/missed.js';
export { RateLimitError, RetryAfterError, type RetryOptions } from './runs/retry.js';
export type { MissedMode, RunOptions } from './runs/rules.js';
export type { RunOutcome } from './runs/attempt.js';
export type { Overlap } from './runs/overlap.js';
export type { Run } from './runs/run.js';
export type { TaskSnapshot } from './task/snapshot.js';
export { TaskState } from './task/state.js';
export { Task, type TaskCallback } from './task/task.js';

export type { Backend } from './scheduler/store/store.js';
export type { GroupPass, SchedulerEvents } from './scheduler/events.js';
export type { JobHandler, JobObject, JobRun } from './scheduler/handler.js';
export type {
  CreateOptions,
  DeclareOptions,
  GroupOptions,
  HandlerOptions,
  JobOptions,
  JobSettings,
  MemberOptions,
} from './scheduler/job-options.js';
export type { BackfillOptions, HistoryOptions, JobChanges, NewJob, RequestOptions } from './scheduler/management.js';
export {
  type DataFor,
  defineHandler,
  type DefinitionOptions,
  type HandlerDefinition,
  type HandlerName,
} from './scheduler/define-handler.js';
export type { DataSchema } from './scheduler/schema.js';
export type { TransactionOptions } from './scheduler/transactions.js';
export type { RunDueResult } from './scheduler/run-due.js';
export type { RunEntry, RunPage, RunsOptions } from './scheduler/queries/runs.js';
export type { StatsOptions, StatsRow } from './scheduler/queries/stats.js';
export type { Explanation, ExplanationReason } from './scheduler/queries/explain.js';
export type { JobState } from './scheduler/model/state.js';
export type { JobInfo } from './scheduler/queries/job-info.js';
export type { JobFilter, JobPage, ListOptions } from './scheduler/queries/job-filter.js';
export type { ErrorData } from './scheduler/model/error-data.js';
export type { HistoryEntry, LateReason, Outcome, RunTrigger } from './scheduler/model/history.js';
export type { LimitOptions, RateOptions } from './scheduler/model/limit-options.js';
export type { StoredOptions } from './scheduler/model/options.js';
export type { JobKind } from './scheduler/model/spec.js';
export type { Health, HealthCounts } from './scheduler/queries/health.js';
export type { HealthProblem, ProblemKind } from './scheduler/queries/problems.js';
export type { StartedWorkers } from './scheduler/queries/workers.js';
export type { LogFields, Logger } from './scheduler/logger.js';
export type { Middleware } from './scheduler/middleware.js';
export {
  scheduled,
  type ScheduledDecorator,
  scheduledMethodNames,
  type ScheduledOptions,
} from './scheduler/scheduled.js';
export { type JobGroup, Scheduler, type SchedulerModule, type SchedulerOptions } from './scheduler/scheduler.js';
