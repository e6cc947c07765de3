// What the server says to the start page and to the page of results.

export interface ExportSummary {
  name: string;
  /** The name of its sheet of visits, or empty. */
  sheet: string;
  sheet_notes: string[];
  measured: number;
  total: number;
  /** Files that are plainly not scans. It is final once `is_done`. */
  skipped: number;
  /** Files that gave an error. */
  unread: number;
  is_done: boolean;
  failure: string | null;
}

export interface AboutExport extends ExportSummary {
  has_start_page: boolean;
  /** The first is the one that the review was started with. */
  charts: string[];
}

export interface NamedPath {
  name: string;
  path: string;
}

export interface OpenExport extends ExportSummary {
  token: string;
  /** Empty for dropped files. */
  path: string;
  sheet_path: string | null;
  has_scans: boolean;
  is_copy: boolean;
  offered_sheets: NamedPath[];
  sheet_problem?: string;
}

export interface RecentExport extends NamedPath {
  sheet: string | null;
  sheet_name: string;
}

export interface StartState {
  open: OpenExport[];
  recent: RecentExport[];
}

export interface ListedPath extends NamedPath {
  kind: "folder" | "zip" | "sheet";
}

export interface FolderListing {
  path: string;
  parent: string | null;
  choices: ListedPath[];
  unlisted: number;
  other_files: number;
}

export type ListingReply = { file: string } | { listing: FolderListing; places: NamedPath[] };

export interface DroppedFile {
  /** Within the drop, with slashes. */
  path: string;
  size: number;
  file: File;
}
