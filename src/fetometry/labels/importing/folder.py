"""What every format's reader is given, and what it could not use."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from fetometry.labels.importing.image_files import NotFound
from fetometry.labels.importing.names import Classes, split_named_by


@dataclass(frozen=True, slots=True)
class LabelFolder:
    root: Path
    images: list[Path]
    """Every image file that the annotations may mean."""
    classes: Classes
    unknown_classes: Counter[str] = field(default_factory=Counter)
    """How often each class was met that stands for no structure."""
    remarks: list[str] = field(default_factory=list)

    def structure(self, class_name: str) -> str | None:
        structure = self.classes.structure(class_name)
        if structure is None:
            self.unknown_classes[class_name] += 1
        return structure

    def below_root(self, path: Path) -> tuple[str, ...]:
        """Folders above the root are the user's own, and say nothing of the labels."""
        return path.relative_to(self.root).parts if path.is_relative_to(self.root) else ()

    def folders_of(self, file: Path) -> tuple[str, ...]:
        """Those between the root and the file."""
        return self.below_root(file)[:-1]

    def split_of(self, image: Path | NotFound, annotations: Path) -> str:
        image_folders = self.folders_of(image) if isinstance(image, Path) else ()
        return split_named_by([*image_folders, *self.below_root(annotations)])
