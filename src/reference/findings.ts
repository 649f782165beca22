import type { CauseCode } from "../graph/codes.ts";
import type { FindingCode } from "../graph/hazards/codes.ts";

/** A finding that has the name of a cause needs a text of its own only where its meaning differs. */
type FindingMeanings = Record<Exclude<FindingCode, CauseCode>, string> & Partial<Record<FindingCode, string>>;

/** What `audit` found. Each finding carries its own remedy, so none is given here. */
export const FINDING_MEANINGS: FindingMeanings = {
  CleanupUnsafe: "A pending cleanup will destroy data or live objects as soon as its controller runs.",
  StaleOwnerUID: "An ownerReference has a wrong uid or name, as after a restore, so the owner counts as gone.",
  OwnerInOtherNamespace: "The owner is in another namespace, so it counts as gone.",
  WebhookUnavailable: "A webhook that fails closed has no ready endpoint. Webhooks called by URL are not judged.",
  NamespaceLeftover: "The object's namespace was forced away.",
  ControllerDown: "The controller is scaled to zero, fails to run, or has lost its ServiceAccount.",
  OperatorNotRunning: "The lastrites operator is down, or has left work undone for 30 seconds.",
  RuleMissing: "An object has the finalizer of a rule or Mirror that no longer exists.",
  RuleNotReady: "A rule is invalid, or lacks a kind or right.",
  ProtectionNotReady: "A Protection is invalid, lacks a right or its policy, or is over its limit.",
  RuleDeadlock: "Rules make objects wait for each other.",
  NamespacedOwner: "A cluster-scoped object has a namespaced owner, and is never collected.",
  OwnerNotServed: "The owner's kind or version is not served, so the dependent is never collected.",
  OwnerCycle: "Objects own and block each other, so foreground deletes can deadlock.",
  ControllerInNamespace: "A controller shares a namespace with objects that carry its finalizer.",
  RightsInNamespace: "The controller's only rights on the object go with the object's namespace.",
  CredentialsInNamespace: "The cleanup's credentials go with the object's namespace.",
  CredentialsMissing: "An object that the cleanup needs does not exist.",
  ControllerInRelease: "One Helm release has a controller and objects with its finalizer, or their CRD.",
  CRDInRelease: "`helm uninstall` would delete a CRD, and every instance with it.",
  NamespaceInRelease: "`helm uninstall` would delete a Namespace, kept objects included.",
  ServerInRelease: "A webhook or APIService would outlive the release that has its server.",
  WebhookGuardsItself: "A webhook that fails closed checks the namespace of its own server.",
  CRDTakesData: "Deleting a CRD would destroy the volumes that its instances own.",
  CRDAsOwner: "The owner is a CRD, where an instance was probably meant.",
  VolumeNotReclaimed:
    "A volume has lost its claim, and its data goes as soon as its provisioner works; or an unused volume's deletion would hang.",
  ExpiryNotEnforced: "A Protection keeps a volume, and nothing is going to reclaim it or give it its policy back.",
  NeedlessFinalizer: "An owned object has a finalizer, though the garbage collector would remove it unaided.",
  OwnerGone: "A child that is tied only by labels or annotations has outlived its owner.",
  ProtectionCoversNothing: "No live object is a target of the Protection.",
  RuleMisleading: "A rule's value looks like a negation, wildcard or placeholder, and is compared as plain text.",
  RuleCycle: "Rules make kinds wait for each other, though no object is caught yet.",
  RuleTooLate: "A rule uses `Wait` where only `Refuse` protects.",
  ProfileInvalid: "The profile in a CRD's annotation is broken, and is ignored.",
};
