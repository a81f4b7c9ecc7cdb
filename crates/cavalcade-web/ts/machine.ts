import {
  flag,
  float64s,
  list,
  noMore,
  number,
  optional,
  record,
  text,
  texts,
} from "./arguments.js";
import { Character } from "./character.js";
import { invalid } from "./error.js";
import type * as native from "./generated/crowd.js";
import { crowdModule } from "./module.js";
import type { Gait } from "./parts.js";
import { type PlaySettings, plays } from "./plays.js";
import { Resource, using } from "./resource.js";

/** A state of a {@link StateMachine}. */
export interface State extends Omit<PlaySettings<number>, "inPhase"> {
  name: string;
  /** With none, the layer plays nothing, and the state is at its end as soon as it is entered. */
  clip?: string | Gait;
}

/**
 * When a {@link StateMachine} leaves a state. Give at most one of `marker`, `trigger`, `above` and
 * `below`. With none, it fires when a clip ends, or when a loop or a gait completes a cycle.
 */
export interface Transition {
  /** The states that it leaves. The default is any. */
  from?: string | readonly string[];
  /** The state that it enters. Of several, the instance's seed chooses one, by their weights if any. */
  to: string | readonly string[] | Record<string, number>;
  /** It fires when playback reaches this marker. */
  marker?: string;
  /** It fires once `Crowd.trigger` has set this, and uses it up. */
  trigger?: string;
  /** It fires whenever the parameter of this name is more than this number. */
  above?: readonly [string, number];
  /** The same, for whenever it is less. */
  below?: readonly [string, number];
  /** The seconds of its cross-fade. The default is 0.2. */
  fade?: number;
  /** Whether the new state starts at the phase of the old. */
  inPhase?: boolean;
  /** Whether a transition from any state may start its own target again. */
  restart?: boolean;
}

/** What a layer plays, and when it goes on to something else. See `Crowd.playMachine`. */
export class StateMachine extends Resource<native.StateMachine> {
  /** The names of its states. `Crowd.state` and events give indices into this. */
  readonly states: readonly string[];

  /** It starts in the first state. Of several transitions that are true at once, the first wins. */
  constructor(character: Character, states: readonly State[], transitions: readonly Transition[]) {
    const { MachineParts, StateMachine } = crowdModule.exports;
    const machine = using(new MachineParts(), (parts) => {
      for (const state of list("states", states)) addState(parts, state);
      for (const transition of list("transitions", transitions)) addTransition(parts, transition);
      return new StateMachine(Character.unwrap(character), parts);
    });
    super("StateMachine", machine);
    this.states = states.map((state) => state.name);
  }
}

function addState(parts: native.MachineParts, state: State): void {
  const { name, clip, ...settings } = record("a state", state);
  for (const key of ["pace", "speed", "start"] as const) optional(number, key, settings[key]);
  parts.add_state(text("a state's name", name), plays(clip === undefined ? [] : [clip], settings));
}

function addTransition(parts: native.MachineParts, transition: Transition): void {
  const {
    from,
    to,
    marker,
    trigger,
    above,
    below,
    fade = 0.2,
    inPhase = false,
    restart = false,
    ...rest
  } = record("a transition", transition);
  noMore(rest);
  const given = Object.entries({ marker, trigger, above, below }).filter(
    (it) => it[1] !== undefined,
  );
  if (given.length > 1)
    throw invalid("a transition has at most one of marker, trigger, above and below");
  const [condition, value] = given[0] ?? ["end", ""];
  const [name, threshold] = above ?? below ?? [value as string, 0];

  const names = (it: string | readonly string[]) => (typeof it === "string" ? [it] : it);
  if (from?.length === 0) throw invalid("a transition's from is empty; leave it out for any state");
  const weights =
    typeof to === "string" || Array.isArray(to)
      ? names(to).map((state) => [state, 1] as const)
      : Object.entries(record("to", to as Record<string, number>));
  parts.add_transition(
    texts("from", names(from ?? [])),
    texts(
      "to",
      weights.map(([state]) => state),
    ),
    float64s(
      "to",
      weights.map(([, weight]) => weight),
    ),
    condition,
    text(condition, name),
    number(`the threshold of ${condition}`, threshold),
    number("fade", fade),
    flag("inPhase", inPhase),
    flag("restart", restart),
  );
}
