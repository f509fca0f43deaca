/** What a folder and an S3 bucket both offer as a payload store. */

export interface BlobEntry {
  readonly key: string;
  readonly bytes: number;
  /** When it was last stored, by the store's clock. */
  readonly storedAt: number;
}

export interface BlobStore {
  /** The folder, or `s3://BUCKET/PREFIX`. */
  readonly location: string;
  /** Fails if this process could never use the store. It sends nothing there. */
  check(): Promise<void>;
  put(key: string, bytes: Uint8Array): Promise<void>;
  get(key: string): Promise<Uint8Array>;
  /** The first bytes of a value. */
  getStart(key: string, bytes: number): Promise<Uint8Array>;
  /** Lists at least the values whose key has the form `FOLDER/NAME`. */
  list(): Promise<BlobEntry[]>;
  /** False if it has been stored again since it was listed, and so stays. */
  removeIfUnchanged(entry: BlobEntry): Promise<boolean>;
}
