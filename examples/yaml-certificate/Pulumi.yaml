# Run `plumb install` first: it fetches the Terraform provider and pins it in `sdks/`.
name: certificate
description: Makes a self-signed certificate with a Terraform provider, and writes it to disk
runtime: yaml

packages:
  tls:
    source: terraform-provider
    parameters: [hashicorp/tls, 4.3.0]

config:
  host:
    type: string
    default: localhost

resources:
  key:
    type: tls:PrivateKey
    properties:
      algorithm: ECDSA
      ecdsaCurve: P256
  certificate:
    type: tls:SelfSignedCert
    properties:
      privateKeyPem: ${key.privateKeyPem}
      dnsNames: ["${host}"]
      subjects:
        - commonName: ${host}
      validityPeriodHours: 720
      allowedUses: [server_auth]
  keyFile:
    type: plumb:File
    properties:
      path: out/${host}.key
      content: ${key.privateKeyPem}
  certificateFile:
    type: plumb:File
    properties:
      path: out/${host}.crt
      content: ${certificate.certPem}

outputs:
  expires: ${certificate.validityEndTime}
