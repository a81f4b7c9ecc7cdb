/** The category of a {@link CavalcadeError}, for a program to match on. */
export type ErrorKind =
  | "Io"
  | "Malformed"
  | "Unsupported"
  | "Forbidden"
  | "LimitExceeded"
  | "InvalidHierarchy"
  | "InvalidKeys"
  | "UnknownName"
  | "InvalidArgument"
  | "StaleInstance"
  | "WrongCharacter"
  | "MountCycle"
  | "NoCycle"
  | "OutOfMemory";

/** The reason that a call failed. The call has changed nothing. */
export class CavalcadeError extends Error {
  override readonly name = "CavalcadeError";

  constructor(
    readonly kind: ErrorKind,
    message: string,
  ) {
    super(message);
  }
}

export function invalid(message: string): CavalcadeError {
  return new CavalcadeError("InvalidArgument", message);
}
