// Apart from the guards, so that the published types do not need Hono's.

/**
 * Says whether a request may see and use the dashboard. Only `true` lets it in. A `Response`, such as a redirect to
 * a login page, is sent as it is.
 *
 * @param native - The host framework's own request, if there is one.
 */
export type Authorize<Native = unknown> = (
  request: Request,
  native: Native,
) => boolean | Response | Promise<boolean | Response>;
