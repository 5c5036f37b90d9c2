//! A file's owner, group and extended attributes, on Unix.

use std::{
    ffi::OsString,
    fs::{File, Metadata},
    io,
    os::unix::fs::{MetadataExt, fchown},
};

use xattr::FileExt;

/// Linux keeps a file's ACL in this extended attribute.
const ACL: &str = "system.posix_acl_access";
/// The kernel derives these from the content, so the old values would be wrong for the new file.
const CONTENT_HASHES: [&str; 2] = ["security.ima", "security.evm"];

/// Gives `new` the owner, the group and the extended attributes of `old`. Without them, the node
/// might be unable to read the new file, or others able to write it.
pub fn copy(old: &File, new: &File) -> io::Result<()> {
    copy_owner(&old.metadata()?, new).map_err(|cause| {
        io::Error::other(format!("its owner and group cannot be kept: {cause}"))
    })?;
    copy_extended(old, new).map_err(|cause| {
        io::Error::other(format!("its extended attributes cannot be kept: {cause}"))
    })
}

pub fn has_other_hard_links(file: &Metadata) -> bool {
    file.nlink() > 1
}

fn copy_owner(old: &Metadata, new: &File) -> io::Result<()> {
    let current = new.metadata()?;
    if current.uid() == old.uid() && current.gid() == old.gid() {
        return Ok(());
    }
    fchown(new, Some(old.uid()), Some(old.gid()))
}

fn copy_extended(old: &File, new: &File) -> io::Result<()> {
    // A new file inherits an ACL from its folder, which the old file may not have had.
    if names(new)?.iter().any(|name| name == ACL) {
        new.remove_xattr(ACL)?;
    }
    let mut names = names(old)?;
    names.retain(|name| !CONTENT_HASHES.iter().any(|hash| name == hash));
    // The ACL comes last, because it may remove the permission to write the others.
    names.sort_by_key(|name| name == ACL);
    for name in names {
        // Setting an SELinux label needs permission even if the value stays the same.
        if let Some(value) = old.get_xattr(&name)?
            && new.get_xattr(&name)?.as_ref() != Some(&value)
        {
            new.set_xattr(&name, &value)?;
        }
    }
    Ok(())
}

fn names(file: &File) -> io::Result<Vec<OsString>> {
    match file.list_xattr() {
        Ok(names) => Ok(names.collect()),
        Err(cause) if super::store::is_unsupported(&cause) => Ok(Vec::new()),
        Err(cause) => Err(cause),
    }
}
