/** Where a cluster is and how to prove who we are: a kubeconfig context, resolved. */
export interface Connection {
  /** Base URL, which may have a path prefix. */
  server: string;
  /** The name of the kubeconfig context, if that chose the server. */
  context?: string;
  /** The namespace to use where none is given. */
  namespace: string;
  /** PEM. Default: the system's roots. */
  ca?: string;
  tlsServerName?: string;
  insecureSkipTlsVerify?: boolean;
  /** Ask for no compressed replies. */
  disableCompression?: boolean;
  /** The proxy for this server, with the environment already taken into account. */
  proxyUrl?: string;
  /** Sent with every request: impersonation. */
  headers?: Record<string, string | string[]>;
  /** Called before every request, so it must cache. */
  credentials(): Credentials | Promise<Credentials>;
  /** The server answered 401 to these: forget them. True if asking again may give others. */
  rejected?(credentials: Credentials): boolean;
}

export interface Credentials {
  /** The whole Authorization header. */
  authorization?: string;
  /** PEM. */
  cert?: string;
  /** PEM. */
  key?: string;
}
