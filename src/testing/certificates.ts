import { generateKeyPairSync, type KeyObject, randomBytes, sign, X509Certificate } from "node:crypto";

/** Both PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

interface Authority {
  cert: string;
  /** Good as a client certificate for this user and these groups, and as a serving certificate on loopback. */
  issue(user: string, groups?: string[]): KeyPair;
  /** An authority whose certificate this one signs. */
  intermediate(): Authority;
}

// Node reads X.509 but cannot write it, and openssl may not be installed. These few DER forms are all that we need.
function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}
const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const hex = (digits: string) => Buffer.from(digits, "hex");
const oid = (digits: string) => der(0x06, hex(digits));
const attribute = (type: Buffer, value: string) => der(0x31, sequence(type, der(0x0c, Buffer.from(value))));
const extension = (type: Buffer, value: Buffer) => sequence(type, der(0x04, value));

const commonName = oid("550403");
const organization = oid("55040a");
const ecdsaWithSha256 = sequence(oid("2a8648ce3d040302"));
const version3 = der(0xa0, der(0x02, hex("02")));
const isAuthority = extension(oid("551d13"), sequence(der(0x01, hex("ff"))));
const servesLoopback = extension(
  oid("551d11"),
  sequence(der(0x82, Buffer.from("localhost")), der(0x87, hex("7f000001"))),
);

function daysFromNow(days: number): Buffer {
  const digits = new Date(Date.now() + days * 86_400_000).toISOString().replace(/\D/g, "");
  return der(0x17, Buffer.from(`${digits.slice(2, 14)}Z`));
}

const newKeys = () => generateKeyPairSync("ec", { namedCurve: "P-256" });

/** A throwaway certificate authority. Elliptic keys, since making RSA keys would slow every start. */
export function createAuthority(): Authority {
  return authorityNamed("lastrites test authority");
}

type Certify = (subject: Buffer, publicKey: KeyObject, purpose: Buffer) => string;

function authorityNamed(name: string, certifyByParent?: Certify): Authority {
  const root = newKeys();
  const issuer = sequence(attribute(commonName, name));

  function certify(subject: Buffer, publicKey: KeyObject, purpose: Buffer): string {
    const serial = der(0x02, hex("01"), randomBytes(15));
    const validity = sequence(daysFromNow(-1), daysFromNow(365));
    const key = publicKey.export({ type: "spki", format: "der" });
    const body = sequence(
      version3,
      serial,
      ecdsaWithSha256,
      issuer,
      validity,
      subject,
      key,
      der(0xa3, sequence(purpose)),
    );
    const signature = der(0x03, hex("00"), sign("sha256", body, root.privateKey));
    return new X509Certificate(sequence(body, ecdsaWithSha256, signature)).toString();
  }

  return {
    cert: (certifyByParent ?? certify)(issuer, root.publicKey, isAuthority),
    intermediate: () => authorityNamed(`${name}, intermediate`, certify),
    issue(user, groups = []) {
      const { publicKey, privateKey } = newKeys();
      const subject = sequence(...groups.map((group) => attribute(organization, group)), attribute(commonName, user));
      return {
        cert: certify(subject, publicKey, servesLoopback),
        key: privateKey.export({ type: "sec1", format: "pem" }).toString(),
      };
    },
  };
}
